"""Whether two steps' `writes` could name the same file. When in doubt, they could."""

import posixpath
import re
from fnmatch import fnmatchcase
from functools import lru_cache

_WILD = re.compile(r"[*?\[\]{}]")


@lru_cache(maxsize=4096)
def may_overlap(first: str, second: str) -> bool:
    for a, b in zip(_parts(first), _parts(second), strict=False):
        if "**" in a or "**" in b:
            return True
        if not _may_be_same_name(a, b):
            return False
    return True


def _parts(pattern: str) -> list[str]:
    path = posixpath.normpath(pattern.replace("\\", "/").casefold())
    return [part for part in path.split("/") if part not in ("", ".")]


def _may_be_same_name(a: str, b: str) -> bool:
    pieces_a, pieces_b = _WILD.split(a), _WILD.split(b)
    if (len(pieces_a) == 1 or len(pieces_b) == 1) and "{" not in a + b:
        return a == b or fnmatchcase(a, b) or fnmatchcase(b, a)
    starts = pieces_a[0].startswith(pieces_b[0]) or pieces_b[0].startswith(pieces_a[0])
    return starts and (pieces_a[-1].endswith(pieces_b[-1]) or pieces_b[-1].endswith(pieces_a[-1]))
