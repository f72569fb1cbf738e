"""From the bank's overlapping windows to separate objects. `registry` says how to add a way."""
