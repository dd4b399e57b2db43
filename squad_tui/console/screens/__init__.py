"""The main screen, what keeps it current, and the screens that open over it."""
