"""The ways in which a run comes to be: from a request, as a fork, or as a revision."""
