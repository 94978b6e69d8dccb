"""The benchmark. `python dev.py bench` runs it; docs/benchmark.md has its method and results."""
