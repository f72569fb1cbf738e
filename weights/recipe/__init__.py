"""How `hands.npz` is made: `python -m weights.recipe DATA`."""
