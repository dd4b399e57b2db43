"""What the facade offers beside a run's commands: queries, registries, pitfalls and the doctor."""
