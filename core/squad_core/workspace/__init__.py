"""The data directory: journals, locks, commands, run files, registries and materials."""
