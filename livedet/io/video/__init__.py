"""Video in and out: files, pipes, cameras, streams and the window."""
