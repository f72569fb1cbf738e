"""Making a model from labelled pictures."""
