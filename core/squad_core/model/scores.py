"""Reads a judging step's score and feedback: from the fields that it set, or from JSON in its output."""

from contextlib import suppress

from pydantic import JsonValue

from squad_core.model.errors import InvalidInput
from squad_core.model.json_text import json_in
from squad_core.model.outcomes import Delivery

SCORE_FORMAT = (
    "Set the fields `score` (a number from 0 to 1) and `feedback`, or reply with only this JSON:"
    ' `{"score": 0.6, "feedback": "what to change"}`.'
)


def score_of(delivery: Delivery) -> float | None:
    """None unless it is a number from 0 to 1: an 8 out of 10 must not pass as 8."""
    score = _field(delivery, "score")
    if isinstance(score, bool) or not isinstance(score, int | float | str):
        return None
    with suppress(ValueError, OverflowError):
        return float(score) if 0 <= float(score) <= 1 else None
    return None


def feedback_of(delivery: Delivery) -> str:
    return str(_field(delivery, "feedback") or delivery.output)


def _field(delivery: Delivery, key: str) -> JsonValue:
    if key in delivery.fields:
        return delivery.fields[key]
    with suppress(InvalidInput):
        return json_in(delivery.as_answer(), dict).get(key)
    return None
