"""Rendered hands: the demo clip, test data, and training poses that photos lack."""
