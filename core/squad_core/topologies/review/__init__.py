"""review: finders look at once, and a verifier checks each finding."""
