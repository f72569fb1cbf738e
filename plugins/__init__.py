"""livedet in other programs. Each module uses only the public names of `livedet`."""
