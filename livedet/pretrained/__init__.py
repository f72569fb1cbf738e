"""A frozen image network from the model hub, in 8 bits, and the features that it gives."""
