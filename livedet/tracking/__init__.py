"""Following objects from frame to frame. Only `tracker` knows of the detector."""
