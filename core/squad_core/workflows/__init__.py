"""Declarative workflows: their definitions, their compiler, and the interpreter of their scripts."""
