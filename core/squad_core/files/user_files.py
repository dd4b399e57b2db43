"""Reads the files that people write: definitions, settings and text."""

import os
import stat
import warnings
from pathlib import Path
from typing import NamedTuple

from pydantic import JsonValue

from squad_core.files import encodings
from squad_core.locales import phrase
from squad_core.model import limits
from squad_core.model.contract import C, parse, read_json
from squad_core.model.errors import InvalidInput, Notice, cause_of
from squad_core.model.materials import Encoding


class Decoded(NamedTuple):
    text: str
    """With plain newlines and no byte order mark."""
    encoding: Encoding


def decode(data: bytes, where: str) -> Decoded:
    if not (encoding := encodings.encoding_in(lambda: [data])):
        raise InvalidInput(
            phrase("{where} {not_text}. Save it as UTF-8.", where=where, not_text=encodings.NOT_TEXT)
        )
    text = data.decode(encodings.CODECS[encoding]).removeprefix("\ufeff")
    return Decoded(text.replace("\r\n", "\n").replace("\r", "\n"), encoding)


def decode_text(data: bytes, where: str) -> str:
    """Gives a UnicodeWarning where the encoding is a guess."""
    text, encoding = decode(data, where)
    if doubt := encoding.doubt(where):
        warnings.warn(doubt, Notice, stacklevel=1)
    return text


def read_bytes(path: Path, limit: int, where: str) -> bytes:
    """A regular file's content. Its size is checked first, and a pipe never blocks."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            kind = phrase("a folder") if stat.S_ISDIR(status.st_mode) else phrase("a pipe, socket or device")
            raise InvalidInput(phrase("{where} is {kind}. Name a regular file.", where=where, kind=kind))
        check_size(status.st_size, limit, where)
        with open(path, "rb") as file:
            return file.read(status.st_size)
    except FileNotFoundError as error:
        raise InvalidInput(phrase("{where} does not exist. Check the path.", where=where)) from error
    except OSError as error:
        raise InvalidInput(
            phrase(
                "{where} cannot be read: {cause}. Check its path and rights.",
                where=where,
                cause=cause_of(error),
            )
        ) from error


def check_size(size: int, limit: int, where: str) -> None:
    if size > limit:
        raise InvalidInput(
            phrase(
                "{where} is larger than the limit of {limit} MB. Make it smaller.",
                where=where,
                limit=limit // limits.MB,
            )
        )


def read_text(path: Path) -> str:
    """The text of a definition or of config.toml."""
    return decode_text(read_bytes(path, limits.DEFINITION_BYTES, shown(path)), shown(path))


def read_definition(path: Path) -> JsonValue:
    """The JSON of a role, blueprint or workflow file."""
    return read_json(read_text(path), shown(path))


def shown(path: Path | str) -> str:
    """A path as text that can be printed and stored, even when its bytes are not UTF-8."""
    return os.fsencode(path).decode(errors="replace")


def read_items(path: Path, contract: type[C], limit: int = limits.DEFINITION_BYTES) -> list[tuple[str, C]]:
    """Each item with its place, such as "tasks.jsonl, line 3". One bad item refuses the file."""
    name = shown(path)
    text = decode_text(read_bytes(path, limit, name), name)
    values: list[tuple[str, JsonValue]]
    if text.lstrip().startswith("[") and isinstance(listed := read_json(text, name), list):
        values = [
            (phrase("{name}, item {number}", name=name, number=number), each)
            for number, each in enumerate(listed, 1)
        ]
    else:
        # Files that were joined end to end have a byte order mark at each seam.
        lines = (line.removeprefix("\ufeff") for line in text.split("\n"))
        values = [_value(name, number, line) for number, line in enumerate(lines, 1) if line.strip()]
    return [(place, parse(contract, value, place)) for place, value in values]


def _value(name: str, number: int, line: str) -> tuple[str, JsonValue]:
    place = phrase("{name}, line {number}", name=name, number=number)
    if line.strip() == "{":
        raise InvalidInput(
            phrase("{place} opens an object that goes on below. Write each object on one line.", place=place)
        )
    return place, read_json(line, place, lines_before=number - 1)
