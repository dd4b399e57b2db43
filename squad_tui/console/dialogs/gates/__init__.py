"""The dialog of a gate, and the rules for when it may open."""
