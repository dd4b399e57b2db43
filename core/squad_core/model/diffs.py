"""A unified diff as files, hunks and lines, and the choice of some of them. It loads no pydantic."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

_FILE = "diff --git "
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@ ?(.*)", re.DOTALL)
_LINES = re.compile(r"(.+):([0-9]{1,9})(?:-([0-9]{1,9}))?", re.DOTALL)


class DiffLine(NamedTuple):
    sign: str
    """`+`, `-`, or a space for a line that stays."""
    old: int
    new: int
    """Its numbers before and after. 0 on the side that lacks it."""
    text: str
    unended: bool = False
    """It is the file's last, and has no line break."""


@dataclass
class Hunk:
    """Changes that lie close together, with the lines around them."""

    old_start: int
    new_start: int
    heading: str
    """The function or section that it lies in."""
    body: list[str] = field(default_factory=list)

    def count(self, signs: str) -> int:
        return sum(self._signs.count(sign) for sign in signs)

    @cached_property
    def _signs(self) -> str:
        return "".join(line[0] for line in self.body)

    @property
    def new_end(self) -> int:
        return self.new_start + max(self.count("+ ") - 1, 0)

    @cached_property
    def lines(self) -> list[DiffLine]:
        lines: list[DiffLine] = []
        old, new = self.old_start, self.new_start
        for line in self.body:
            if (sign := line[0]) == "\\":
                lines[-1:] = [each._replace(unended=True) for each in lines[-1:]]
            else:
                lines.append(DiffLine(sign, old * (sign != "+"), new * (sign != "-"), line[1:]))
                old, new = old + (sign != "+"), new + (sign != "-")
        return lines


@dataclass
class FileDiff:
    """What a diff changes in one file."""

    path: str
    header: list[str] = field(default_factory=list)
    """The lines before the first hunk. In a patch, they include a binary file's content."""
    hunks: list[Hunk] = field(default_factory=list)
    renamed_from: str = ""
    remark: str = ""
    """A line that is no part of the format, such as one which says that the diff was cut."""

    def says(self, start: str) -> str:
        """The rest of the header line that begins so, such as the mode after `new file mode`."""
        return next((line[len(start) + 1 :] for line in self.header if line.startswith(f"{start} ")), "")

    def count(self, sign: str) -> int:
        return sum(hunk.count(sign) for hunk in self.hunks)

    def patch(self) -> Iterator[str]:
        """Its lines, with each hunk numbered as if those that are missing had never been there."""
        yield from self.header
        grown = 0
        for hunk in self.hunks:
            old, new = hunk.count("- "), hunk.count("+ ")
            start = hunk.old_start + grown if old and new else hunk.new_start
            yield f"@@ -{hunk.old_start},{old} +{start},{new} @@"
            yield from hunk.body
            grown += new - old


def parse_diff(text: str) -> list[FileDiff]:
    """Reads git's diffs and patches. A diff that names no file gives one with an empty path."""
    files: list[FileDiff] = []
    body: list[str] | None = None
    for line in text.removesuffix("\n").split("\n") if text else ():
        if body is not None and line.startswith((" ", "+", "-", "\\")):
            body.append(line)
            continue
        if line.startswith(_FILE) or not files:
            files.append(FileDiff(_path_in(line[len(_FILE) :]) if line.startswith(_FILE) else ""))
            body = None
        file = files[-1]
        if found := _HUNK.match(line):
            file.hunks.append(Hunk(int(found[1]), int(found[2]), found[3], body := []))
        elif line.startswith("…") or body is not None or not (file.path or line.startswith(("---", "+++"))):
            file.remark = line or file.remark
        else:
            file.header.append(line)
            if line.startswith("rename to "):
                file.path, file.renamed_from = (_unquoted(file.says(f"rename {x}")) for x in ("to", "from"))
    return files


def _path_in(names: str) -> str:
    """Git names the file twice, so the middle is known even if the name has spaces."""
    old, new = _unquoted(names[: len(names) // 2]), _unquoted(names[len(names) // 2 + 1 :])
    return new[2:] if (old[:2], new[:2], old[2:]) == ("a/", "b/", new[2:]) else names


def _unquoted(name: str) -> str:
    """Git writes a name with unusual characters as a C string."""
    raw = name.encode(errors="surrogateescape")
    if len(name) > 1 and name[0] == name[-1] == '"':
        raw = raw[1:-1].decode("unicode_escape", errors="replace").encode("latin-1", errors="replace")
    return raw.decode(errors="replace")


class Place(NamedTuple):
    """A file, a folder, or some lines of a file as the change leaves it."""

    path: str
    first: int = 0
    last: int = 0

    @classmethod
    def read(cls, text: str) -> Self:
        """From `PATH`, `PATH:LINE` or `PATH:FIRST-LAST`."""
        found = _LINES.fullmatch(text)
        if not (found and 0 < int(found[2]) <= int(found[3] or found[2])):
            return cls(text)
        return cls(found[1], int(found[2]), int(found[3] or found[2]))

    def __str__(self) -> str:
        return self.path + f":{self.first}" * bool(self.first) + f"-{self.last}" * (self.last > self.first)

    def covers(self, file: FileDiff, hunk: Hunk | None = None) -> bool:
        """Whether it names the whole file, or a line of this hunk."""
        if self.first:
            touches = hunk and self.first <= hunk.new_end and hunk.new_start <= self.last
            return bool(touches) and self.path == file.path
        names = (f"{name}/" for name in (file.path, file.renamed_from) if name)
        return self.path == "." or any(name.startswith(f"{self.path}/") for name in names)


def choose(files: Sequence[FileDiff], only: Sequence[Place], leave_out: Sequence[Place]) -> list[FileDiff]:
    """The files and hunks that `only` covers, or all without it, less those that `leave_out` covers."""

    def wanted(file: FileDiff, hunk: Hunk | None) -> bool:
        included = not only or any(each.covers(file, hunk) for each in only)
        return included and not any(each.covers(file, hunk) for each in leave_out)

    chosen = []
    for file in files:
        hunks = [hunk for hunk in file.hunks if wanted(file, hunk)]
        if hunks or (not file.hunks and wanted(file, None)):
            chosen.append(replace(file, hunks=hunks))
    return chosen
