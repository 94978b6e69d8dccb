"""Paths, mounts, and writes that last."""
