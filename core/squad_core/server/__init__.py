"""The HTTP API and the A2A endpoint: faces above the facade, with no rules of their own."""

SUMMARY = "Runs squads of AI agents, with a person deciding at their gates."
