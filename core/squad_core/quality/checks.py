"""The built-in check and the `contains` check, on text of any size."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import chain

from squad_core.locales import join, phrase
from squad_core.model.outcomes import CheckResult
from squad_core.model.steps import Check
from squad_core.model.text import headings

Text = Callable[[], Iterable[bytes]]
"""Reads a text from its start, in chunks."""

_MARKED = re.compile(
    rb"^(?:\xef\xbb\xbf)?(?:(?P<heading> {0,3}#[^\n]{0,500})"
    rb"|[ \t]*(?:(?:[-+*]|\d+[.)]) +)?(?P<fence>`{3,}|~{3,})(?P<info>[^`\n]*)$)",
    re.MULTILINE,
)
_LINE_BYTES = 1024
_NOT_FOUND = re.compile(
    r"^(?:\S*sh: (?:(?:line )?\d+: )?(?:exec: )?|\S*env: |make: )['‘]?(?P<program>[\w./+-]+)['’]?:"
    r" (?:command not found|not found|No such file or directory)"
    r"|^\S*python[\d.]*: No module named (?P<module>\w+)$",
    re.MULTILINE,
)
_RUNNERS = re.compile(
    "pytest|tox|nox|coverage|ruff|mypy|python3?|node|p?npm|yarn|jest|vitest|mocha|tsc|eslint|cargo|go"
)


def built_in(body: Text, titled: Text, template: str) -> CheckResult:
    """`titled` has the titles that the engine puts over several steps' outputs, and `body` has not."""
    name = phrase("the deliverable is not empty and has the template's headings")
    if not any(chunk.decode(errors="ignore").strip() for chunk in body()):
        return CheckResult(name=name, passed=False, output=phrase("The deliverable is empty."), built_in=True)
    wanted = headings("\n".join(line for line, fenced in _headings([template.encode()]) if not fenced))
    missing, as_code = {_title(heading): heading for heading in wanted}, set()
    for line, fenced in _headings(titled()) if missing else ():
        if not fenced:
            missing.pop(_title(line), None)
        elif _title(line) in missing:
            as_code.add(_title(line))
    output = (
        phrase("These headings are missing: {headings}", headings=join(", ", missing.values()))
        if missing
        else ""
    )
    if as_code & missing.keys():
        output = join("\n", [output, phrase("A heading inside a code fence does not count.")])
    return CheckResult(name=name, passed=not missing, output=output, built_in=True)


def contains(check: Check, text: Text) -> CheckResult:
    """Line endings do not count."""
    needle = check.contains.encode().replace(b"\r\n", b"\n")
    passed = any(needle in window.replace(b"\r\n", b"\n") for window in _windows(text(), 2 * len(needle)))
    output = "" if passed else phrase('The output does not contain "{contains}".', contains=check.contains)
    return CheckResult(name=check.name, passed=passed, output=output)


def missing_program(command: Sequence[str], output: str) -> str:
    """The program for want of which a command failed, if it is not one that the work was to provide.

    That is one on PATH which the command itself names, or a well-known runner of tests.
    """
    words = set(re.findall(r"[\w./+-]+", " ".join(command)))
    for found in _NOT_FOUND.finditer(output):
        name = found["program"] or found["module"]
        if _RUNNERS.fullmatch(name) or (found["program"] in words and "/" not in name):
            return name
    return ""


def _headings(chunks: Iterable[bytes]) -> Iterable[tuple[str, bool]]:
    """Each line that looks like a heading, and whether it is inside a code fence."""
    begun = fence = b""
    for chunk in chain(chunks, [b"\n"]):
        lines, _, begun = (begun[:_LINE_BYTES] + chunk).rpartition(b"\n")
        for found in _MARKED.finditer(lines):
            if found["heading"]:
                yield found["heading"].decode(errors="ignore"), bool(fence)
            elif not fence:
                fence = found["fence"]
            elif found["fence"].startswith(fence) and not found["info"].strip():
                fence = b""


def _windows(chunks: Iterable[bytes], overlap: int) -> Iterable[bytes]:
    window = b""
    for chunk in chunks:
        window = window[-overlap:] + chunk
        yield window


def _title(heading: str) -> str:
    """A heading's words, whatever its level, emphasis or letter case."""
    return " ".join(heading.strip(" \t\r#*_:：").casefold().split())
