"""A run's folder: its journal, its lock, its views and its steps' files."""
