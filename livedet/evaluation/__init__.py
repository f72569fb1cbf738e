"""Measuring a model against labelled pictures."""
