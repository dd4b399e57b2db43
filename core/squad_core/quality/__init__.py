"""Checks on what steps and runs deliver."""
