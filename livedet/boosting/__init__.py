"""Kernel PCA with boosting: the second paper."""
