"""Finds text that every match of a regular expression must contain, so that `git grep -F` can rule out most files."""

import codecs
import re
from collections.abc import Iterable
from contextlib import suppress
from re import _parser  # type: ignore[attr-defined]
from typing import Any

from squad_core.files.encodings import CODECS

_READ_OTHERWISE = re.compile(r"\[[^\]]*\[|\\[<>]|(?<!\\)\{(?!\d+,?\d*\})|\(\?\w*x|&&.*\]|--.*\]|~~.*\]")
"""Syntax that Python's parser and the search's engine do not read alike, such as [[:alpha:]] and \\<."""
_MOST = 64


def needles(pattern: str) -> list[bytes]:
    """A file that matches holds one of these, in any ASCII letter case. Empty if nothing is known."""
    if _READ_OTHERWISE.search(pattern):
        return []
    try:
        texts = _required(_parser.parse(pattern))
    except (re.error, RecursionError, OverflowError):
        return []
    if not 0 < len(texts) <= _MOST:
        return []
    # A file in UTF-16 is known by its mark.
    found = {codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE}
    for text in texts:
        for codec in {"utf-8", *CODECS.values()} - {"utf-8-sig", "utf-16"}:
            with suppress(UnicodeError):
                found.add(text.encode(codec))
    return sorted(found)


def _required(parsed: Iterable[tuple[Any, Any]]) -> list[str]:
    """Alternatives, of which every match holds one. Of several such sets, that with the longest shortest text."""
    sets: list[list[str]] = []
    run = ""
    for kind, value in parsed:
        if kind is _parser.LITERAL and _is_plain(chr(value)):
            run += chr(value)
            continue
        sets.append([run])
        run = ""
        if kind is _parser.SUBPATTERN or (kind in (_parser.MAX_REPEAT, _parser.MIN_REPEAT) and value[0]):
            sets.append(_required(value[-1]))
        elif kind is _parser.BRANCH and all(branches := [_required(each) for each in value[1]]):
            sets.append([text for each in branches for text in each])
    usable = [each for each in [*sets, [run]] if each and all(each)]
    return max(usable, key=lambda each: min(len(text.encode()) for text in each), default=[])


def _is_plain(character: str) -> bool:
    """Git folds only the case of ASCII, and U+FFFD stands for bytes that could not be read."""
    if not character.isprintable() or character == "\N{REPLACEMENT CHARACTER}":
        return False
    return character.isascii() or character.lower() == character.upper()
