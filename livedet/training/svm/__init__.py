"""The multiplicative-kernel SVM, from examples to a bank of detectors."""
