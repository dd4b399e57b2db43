"""What the facade offers beside a run's commands: reading, registries, pitfalls and the doctor."""
