"""Theme files, as package data."""
