"""Builds the kernels on first use, and loads them from the cache ever after."""
