"""Finding objects in one frame: the scan, the verifiers and the masks."""
