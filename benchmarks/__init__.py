"""Measures agent-squad beside its peers: `python -m benchmarks`."""
