"""The full-screen console, built on Textual."""
