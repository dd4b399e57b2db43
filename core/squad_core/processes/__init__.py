"""Child processes that cannot outlive the engine."""
