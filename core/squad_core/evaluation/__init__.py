"""A/B evaluation: the same tasks two ways, through the facade."""
