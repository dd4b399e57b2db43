"""The engine's own steps, which need no role: planning, checks and reflection."""
