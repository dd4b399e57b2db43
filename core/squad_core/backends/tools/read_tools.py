"""The tools that read: read_file, list_files and search_files."""

import asyncio
import io
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from pydantic import Field, NonNegativeInt
from pydantic_core import SchemaError, SchemaValidator, core_schema

from squad_core.backends.tools.definition import CallContext, tool
from squad_core.backends.tools.safe_io import open_file
from squad_core.backends.tools.scope import Scope
from squad_core.files import encodings
from squad_core.model.contract import Contract
from squad_core.model.errors import InvalidInput
from squad_core.model.materials import Encoding

_SEARCH_S = 10
_WINDOW = 400
"""A long line is searched and shown in pieces of this size, each joined to the piece before it."""


class ReadFile(Contract):
    """Read a text file. A long result gives the next offset."""

    path: str
    offset: NonNegativeInt = 0


class ListFiles(Contract):
    """List the files that you can read, with their sizes: all of them, or those under a path."""

    path: str = ""
    offset: NonNegativeInt = 0


class SearchFiles(Contract):
    """Find the lines that match a regular expression, in any letter case, as path:line: text."""

    pattern: str = Field(min_length=1, max_length=1000)
    path: str = ""
    offset: NonNegativeInt = 0


async def _read(given: ReadFile, use: CallContext) -> str:
    def pieces() -> Iterator[str]:
        with _open(use.scope.readable(given.path)) as file:
            while piece := file.read(65_536):
                if "\0" in piece:
                    raise InvalidInput(f"{given.path} is not text, so it cannot be read.")
                yield piece

    return await asyncio.to_thread(_page, pieces(), given.offset, use.page_chars, "The file is empty.")


async def _list(given: ListFiles, use: CallContext) -> str:
    lines = (f"{name} ({path.lstat().st_size} bytes)\n" for name, path in use.scope.files(given.path))
    return await asyncio.to_thread(_page, lines, given.offset, use.page_chars, "There are no files.")


async def _search(given: SearchFiles, use: CallContext) -> str:
    found = _matches(given, use.scope)
    return await asyncio.to_thread(_page, found, given.offset, use.page_chars, "Nothing matches.")


def _matches(given: SearchFiles, scope: Scope) -> Iterator[str]:
    # Python's `re` can backtrack for years while it holds the GIL. pydantic's engine takes linear time.
    try:
        pattern = SchemaValidator(core_schema.str_schema(pattern=f"(?i){given.pattern}"))
    except SchemaError as error:
        raise InvalidInput(
            f"{given.pattern!r} is not a usable regular expression. Escape brackets with \\, and use no"
            " look-around or back-reference."
        ) from error
    deadline = time.monotonic() + _SEARCH_S
    for name, path in scope.files(given.path):
        # One file that is unreadable, or that another step just removed, must not end the search.
        with suppress(OSError), _open(path) as file:
            number, before = 1, ""
            while (piece := file.readline(_WINDOW)) and "\0" not in piece:
                if time.monotonic() > deadline:
                    yield f"[The search stopped after {_SEARCH_S} s. Narrow it with a path.]"
                    return
                text, before = before + piece.removesuffix("\n"), piece
                if pattern.isinstance_python(text):
                    yield f"{name}:{number}: {text}\n"
                    before = ""
                if piece.endswith("\n"):
                    number, before = number + 1, ""


def _open(path: Path) -> io.TextIOWrapper:
    file = open_file(path)

    def content() -> Iterator[bytes]:
        file.seek(0)
        return iter(partial(file.read, encodings.PIECE), b"")

    # All of the file decides, as it does for edit_file, so that both see the same characters.
    encoding = encodings.encoding_in(content) or Encoding.UTF_8
    file.seek(0)
    return io.TextIOWrapper(file, encoding=encodings.CODECS[encoding], errors="replace")


def _page(pieces: Iterator[str], offset: int, size: int, nothing: str) -> str:
    """Takes no more of `pieces` than this page needs."""
    page, seen = "", 0
    for piece in pieces:
        page += piece[max(0, offset - seen) :]
        seen += len(piece)
        if len(page) > size:
            end = page.rfind("\n", size // 2, size) + 1 or size
            page = f"{page[:end]}\n[There is more. Call again with offset={offset + end}.]"
            break
    if seen and not page:
        raise InvalidInput(f"The offset {offset} is past the end, which is at {seen}.")
    # A file's name need not be UTF-8, and the conversation must be.
    return page.encode(errors="replace").decode() or nothing


TOOLS = (
    tool("read_file", ReadFile, _read),
    tool("list_files", ListFiles, _list),
    tool("search_files", SearchFiles, _search),
)
