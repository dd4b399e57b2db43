"""Reads the value that an operator types for a blackboard field."""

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
