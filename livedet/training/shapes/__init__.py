"""Teaching a model with keypoints a user's own labels. Its finder stays as it is."""
