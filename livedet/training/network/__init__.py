"""Training the network verifier. This alone needs PyTorch."""
