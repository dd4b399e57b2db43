"""The operator's materials, and the text of each kind of document."""
