"""Compiled kernels: vectors, the 8-bit convolution and the thread pool."""
