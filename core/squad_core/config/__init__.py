"""The data directory's own files: where it is, its settings, and its registries."""
