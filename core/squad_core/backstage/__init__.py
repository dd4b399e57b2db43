"""The backends of steps that need no agent: planning, checks and reflection."""
