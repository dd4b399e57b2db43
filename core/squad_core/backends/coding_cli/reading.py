"""Reads AGENT-EXECUTION.md, or refuses it with the line and the cause."""

import os
import tomllib
from bisect import bisect_left
from contextlib import suppress
from pathlib import Path

from markdown_it import MarkdownIt

from squad_core.backends.coding_cli.terms import FILE, Terms
from squad_core.files.user_files import check_size, decode_text, read_bytes, shown
from squad_core.model.contract import parse
from squad_core.model.errors import InvalidInput
from squad_core.model.limits import MB

LIMIT = MB
_BLOCK_LINES = 500
_LEAST = 'fallback_to_host = "never"\n[[roles.implementation]]\nadapter = "pi"'


def terms_at(root: Path) -> Terms:
    if not os.path.lexists(path := root / FILE):
        if near := [name for name in os.listdir(root) if name.casefold().startswith(FILE.casefold())]:
            raise InvalidInput(f"{shown(root)} has {shown(near[0])}, but no {FILE}. Rename it.")
        raise InvalidInput(f"{shown(root)} has no {FILE}. Write one with at least:\n```toml\n{_LEAST}\n```")
    return terms_in(read_bytes(path, LIMIT, shown(path)), shown(path))


def terms_in(data: bytes, where: str) -> Terms:
    check_size(len(data), LIMIT, where)
    fence, block = _block(decode_text(data, where), where)
    try:
        # With blank lines for the prose, the parser counts lines as the file does.
        return parse(Terms, tomllib.loads("\n" * fence + block), where)
    except tomllib.TOMLDecodeError as error:
        cause = str(error).replace(
            "end of document", f"the block's end, line {fence + len(block.splitlines())}"
        )
        raise InvalidInput(f"{where} is not valid TOML: {cause}. Mend it there.") from None
    except RecursionError:
        raise InvalidInput(f"{where}, line {fence}: its values nest too deeply. Flatten them.") from None
    except InvalidInput as error:
        lines = block.split("\n")
        found = sorted(
            (fence + _line_of(path.split("."), lines), path, _hinted(path, cause))
            for path, cause in error.problems.items()
        )
        listed = "\n".join(f"{where}, line {line}: {path}: {cause}" for line, path, cause in found)
        raise InvalidInput(listed or str(error), error.problems) from None


def _block(text: str, where: str) -> tuple[int, str]:
    """The line of the opening fence, and what it holds."""
    blocks = [
        (token.map[0] + 1, token.content)
        for token in MarkdownIt().disable("inline").parse(text)
        if token.type == "fence" and token.map and token.info.casefold().split()[:1] == ["toml"]
    ]
    if not blocks:
        raise InvalidInput(f"{where} has no toml block. Put its settings between lines of ```toml and ```.")
    if len(blocks) > 1:
        raise InvalidInput(
            f"{where}, line {blocks[1][0]}: a second toml block, after that of line {blocks[0][0]}. Keep one."
        )
    if blocks[0][1].count("\n") > _BLOCK_LINES:
        raise InvalidInput(
            f"{where}, line {blocks[0][0]}: the block has over {_BLOCK_LINES} lines. Shorten it."
        )
    return blocks[0]


def _hinted(path: str, cause: str) -> str:
    """Names the slips that TOML invites."""
    table, _, name = path.rpartition(".")
    if table and name in Terms.model_fields:
        return "it belongs to the table above it here. Move it before the first [table]."
    return (
        f"{cause} Each candidate starts with [[{path}]]."
        if table == "roles" and cause.startswith("should")
        else cause
    )


def _line_of(path: list[str], lines: list[str]) -> int:
    """Where the value is set, or else the nearest table around it. Zero if there is none."""

    def depth(count: int) -> int:
        """How much of the path exists once the statement at this line has ended."""
        for end in range(count, len(lines) + 1):
            with suppress(tomllib.TOMLDecodeError):
                return _depth(tomllib.loads("\n".join(lines[:end])), path)
        return 0

    return bisect_left(range(len(lines)), depth(len(lines)), key=depth)


def _depth(value: object, path: list[str]) -> int:
    if isinstance(value, list):
        value = {str(number): item for number, item in enumerate(value)}
    return (
        1 + _depth(value[path[0]], path[1:]) if path and isinstance(value, dict) and path[0] in value else 0
    )
