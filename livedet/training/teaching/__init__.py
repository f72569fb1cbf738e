"""Training from one box drawn on a camera or a clip."""
