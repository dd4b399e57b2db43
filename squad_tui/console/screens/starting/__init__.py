"""The forms that start a run and connect a model."""
