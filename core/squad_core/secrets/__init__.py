"""Keeps secrets out of what is sent, shown and shared."""
