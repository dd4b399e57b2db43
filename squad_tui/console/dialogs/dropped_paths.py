"""Reads a line of a path field, as it was typed or as a terminal writes the files that are dropped on it."""

import os
import shlex
from pathlib import Path
from urllib.parse import unquote


def paths_in(line: str) -> list[Path]:
    """A path that exists as it is written is never unquoted. Several dropped together stand on one line."""
    if not (line := line.strip()):
        return []
    if os.path.lexists(os.path.expanduser(line)):
        return [Path(line)]
    try:
        words = [_without_scheme(each) for each in shlex.split(line)]
    except ValueError:
        return [Path(line)]
    dropped = len(words) == 1 or all(each.startswith(("/", "~")) for each in words)
    return [*map(Path, words)] if dropped else [Path(line)]


def _without_scheme(word: str) -> str:
    if not word.startswith("file://"):
        return word
    return unquote(word.removeprefix("file://").removeprefix("localhost"), errors="surrogateescape")
