"""The processor: compiling kernels, vector instructions and threads."""
