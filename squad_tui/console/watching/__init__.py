"""What the console knows of runs, read through the facade off the interface's thread."""
