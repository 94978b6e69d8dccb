"""Kernel locks, and the files that carry them."""
