"""Running the bank of detectors over a pyramid."""
