"""Second opinions on the bank's best windows."""
