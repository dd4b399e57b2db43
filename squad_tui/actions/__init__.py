"""What the operator can do: the table of actions, their keys, and what carries each out."""
