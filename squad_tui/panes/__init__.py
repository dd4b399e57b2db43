"""The panes that show one run."""
