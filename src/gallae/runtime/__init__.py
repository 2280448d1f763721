"""Compiled kernels, the thread pool and optional extras."""
