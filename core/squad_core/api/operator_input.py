"""Reads what an operator types, pipes in or names as a file."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from pydantic import JsonValue

from squad_core.files import user_files
from squad_core.locales import phrase
from squad_core.model import limits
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


def read_goal(stream: BinaryIO | None) -> str:
    data = stream.read(limits.GOAL_BYTES + 1) if stream else b""
    user_files.check_size(len(data), limits.GOAL_BYTES, phrase("The goal"))
    return user_files.decode_text(data, phrase("The goal on the input"))


def read_plan(file: str) -> str:
    """A plan's file as the answer to a plan review."""
    return json.dumps(user_files.read_definition(Path(os.path.expanduser(file))), ensure_ascii=False)


def read_output(file: Path | None, typed: str | None) -> str:
    """An outside worker's output for a card: the file's text, or else what was typed."""
    return user_files.read_text(file) if file else typed or ""
