"""The client side of A2A, which needs the extra `a2a`."""
