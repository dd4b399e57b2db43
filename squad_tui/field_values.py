"""Reads the value that an operator types for a blackboard field."""

import json
from contextlib import suppress

from pydantic import JsonValue

from squad_core.model.contract import read_json
from squad_core.model.errors import InvalidInput


def field_value(text: str, noun: str) -> JsonValue:
    """JSON if it is JSON, and otherwise the text itself."""
    try:
        return read_json(text, noun)
    except InvalidInput:
        # An object with a slip in it was not meant as text.
        if text.lstrip().startswith(("{", '["')):
            raise
        return text


def spelled(value: JsonValue) -> str:
    """What `field_value` reads back as this value: plain text where that is not mistaken for anything else."""
    with suppress(InvalidInput):
        if isinstance(value, str) and value.isprintable() and field_value(value.strip(), "") == value != "":
            return value
    return json.dumps(value, ensure_ascii=False)
