"""Reads a file of items that a person wrote or exported: one JSON object a line, or one JSON list."""

from pathlib import Path

from pydantic import JsonValue

from squad_core.model import limits
from squad_core.model.contract import C, parse, read_json
from squad_core.model.errors import InvalidInput
from squad_core.workspace.userfiles import decode_text, read_bytes, shown


def read_items(path: Path, contract: type[C], limit: int = limits.DEFINITION_BYTES) -> list[tuple[str, C]]:
    """Each item with its place, such as "tasks.jsonl, line 3". One bad item refuses the file."""
    name = shown(path)
    text = decode_text(read_bytes(path, limit, name), name)
    if text.lstrip().startswith("[") and isinstance(listed := read_json(text, name), list):
        values = [(f"{name}, item {number}", each) for number, each in enumerate(listed, 1)]
    else:
        # Files that were joined end to end have a byte order mark at each seam.
        lines = (line.removeprefix("\ufeff") for line in text.split("\n"))
        values = [_value(name, number, line) for number, line in enumerate(lines, 1) if line.strip()]
    return [(place, parse(contract, value, place)) for place, value in values]


def _value(name: str, number: int, line: str) -> tuple[str, JsonValue]:
    place = f"{name}, line {number}"
    if line.strip() == "{":
        raise InvalidInput(f"{place} opens an object that goes on below. Write each object on one line.")
    return place, read_json(line, place, lines_before=number - 1)
