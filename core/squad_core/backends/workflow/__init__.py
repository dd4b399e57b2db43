"""The `workflow` backend: the steps of a workflow that are not prompts."""
