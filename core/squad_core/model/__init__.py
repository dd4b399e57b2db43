"""Contracts, journal records and the fold. No I/O."""
