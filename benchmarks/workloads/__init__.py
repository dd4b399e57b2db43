"""What the probes run: the same work, written once for each contestant."""
