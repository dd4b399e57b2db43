"""What a step is told: its inputs, and the wording of its brief."""
