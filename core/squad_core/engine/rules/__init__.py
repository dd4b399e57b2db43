"""The rules: pure policies from a state and a cause to moves.

Each yields entries, and each entry is applied before the rule goes on, so a rule sees its own moves.
"""
