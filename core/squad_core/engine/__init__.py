"""Drives runs: applies the rules, journals their moves and runs the steps."""
