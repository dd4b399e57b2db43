"""The screen on which a change is read, commented on, and taken in part."""
