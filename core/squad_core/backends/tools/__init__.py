"""The tools that the built-in agent and a workflow's steps call."""
