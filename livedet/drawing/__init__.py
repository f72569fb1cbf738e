"""Boxes, masks and text on a frame."""
