"""What the console knows of runs, and how it keeps that current."""
