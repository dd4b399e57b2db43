"""Sets a run's deliverable as one Word, PDF or HTML file."""
