"""NumPy and numba on bare arrays."""
