"""A2A 1.0 on the official SDK. A task is a run, and nothing is stored beside the run's own files."""
