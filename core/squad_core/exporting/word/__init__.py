"""Writes a report as a Word file."""
