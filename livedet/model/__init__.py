"""What a model file holds, its schema and its migrations. Nothing here runs a frame."""
