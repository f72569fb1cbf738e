"""Pixels to HOG cells: the one implementation, for training and scanning alike."""
