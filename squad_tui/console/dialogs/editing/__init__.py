"""Forms that edit roles, blueprints, steps and checks."""
