"""Gives a bounded unit of work to an outside coding agent, and admits its result."""
