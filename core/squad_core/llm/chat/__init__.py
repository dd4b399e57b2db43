"""The chat-completions protocol, which most providers and local servers speak."""
