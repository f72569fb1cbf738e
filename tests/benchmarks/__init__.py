"""Timings and experiments. Run one from `tests` with `python -m benchmarks.NAME`."""
