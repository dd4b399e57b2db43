"""Reads the files that people write: definitions, settings and text."""

import math
import os
import stat
import warnings
from pathlib import Path
from typing import NamedTuple

from pydantic import JsonValue

from squad_core.model import limits
from squad_core.model.contract import read_json
from squad_core.model.errors import InvalidInput
from squad_core.model.materials import Encoding

_CODECS = {"utf_8": Encoding.UTF_8, "utf_16": Encoding.UTF_16, "gb18030": Encoding.GBK}
"""In order of preference. Windows-1252 is left out: nearly any bytes fit it, a damaged UTF-8 file's too."""


class Decoded(NamedTuple):
    text: str
    """With plain newlines and no byte order mark."""
    encoding: Encoding


def decode(data: bytes, where: str) -> Decoded:
    from charset_normalizer import from_bytes

    # The library's own ranking judges how tidy the text looks, and misreads short Chinese even in UTF-8.
    readings = from_bytes(data, cp_isolation=list(_CODECS), threshold=math.inf, preemptive_behaviour=False)
    for codec, encoding in _CODECS.items():
        for reading in readings:
            if codec in reading.could_be_from_charset and "\0" not in (text := str(reading)):
                return Decoded(
                    text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"), encoding
                )
    raise InvalidInput(f"{where} is not text in UTF-8, UTF-16 or GBK. Save it as UTF-8.")


def decode_text(data: bytes, where: str) -> str:
    """Gives a UnicodeWarning where the encoding is a guess."""
    text, encoding = decode(data, where)
    if doubt := encoding.doubt(where):
        warnings.warn(doubt, UnicodeWarning, stacklevel=1)
    return text


def read_bytes(path: Path, limit: int, where: str) -> bytes:
    """A regular file's content. Its size is checked first, and a pipe never blocks."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe, socket or device"
            raise InvalidInput(f"{where} is {kind}. Name a regular file.")
        check_size(status.st_size, limit, where)
        with open(path, "rb") as file:
            return file.read(status.st_size)
    except FileNotFoundError:
        raise InvalidInput(f"{where} does not exist. Check the path.") from None
    except OSError as error:
        raise InvalidInput(f"{where} cannot be read: {error.strerror}. Check its path and rights.") from None


def check_size(size: int, limit: int, where: str) -> None:
    if size > limit:
        raise InvalidInput(f"{where} is larger than the limit of {limit // limits.MB} MB. Make it smaller.")


def read_text(path: Path) -> str:
    """The text of a definition or of config.toml."""
    return decode_text(read_bytes(path, limits.DEFINITION_BYTES, shown(path)), shown(path))


def read_definition(path: Path) -> JsonValue:
    """The JSON of a role, blueprint or workflow file."""
    return read_json(read_text(path), shown(path))


def shown(path: Path | str) -> str:
    """A path as text that can be printed and stored, even when its bytes are not UTF-8."""
    return os.fsencode(path).decode(errors="replace")
