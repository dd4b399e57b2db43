"""Checks a report's footnotes and figures against the run's sources."""
