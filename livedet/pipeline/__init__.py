"""A source through to its outputs, and folders of them."""
