"""The text of Word files."""
