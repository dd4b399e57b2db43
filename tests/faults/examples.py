"""How many examples the property tests try. They are seeded, so a run can be repeated."""

import os

from hypothesis import HealthCheck, settings


def examples(count):
    """`make soak` multiplies the count."""
    return settings(
        max_examples=count * int(os.environ.get("SOAK_FACTOR", "1")),
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
