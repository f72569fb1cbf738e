"""Tagging and searching pictures and footage by category."""
