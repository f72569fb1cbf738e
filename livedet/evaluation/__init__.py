"""Measuring a model, and the pages that show it."""
