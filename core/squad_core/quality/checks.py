"""The built-in check and the `contains` check, on text of any size."""

import re
from collections.abc import Callable, Iterable

from squad_core.model.outcomes import CheckResult
from squad_core.model.steps import Check
from squad_core.model.text import headings

Text = Callable[[], Iterable[bytes]]
"""Reads a text from its start, in chunks."""

_HEADING = re.compile(rb"^ {0,3}#{1,6}[^\n]{0,500}", re.MULTILINE)
_OVERLAP = 512


def built_in(body: Text, titled: Text, template: str) -> CheckResult:
    """`titled` has the titles that the engine puts over several steps' outputs, and `body` has not."""
    name = "the deliverable is not empty and has the template's headings"
    if not any(chunk.decode(errors="ignore").strip() for chunk in body()):
        return CheckResult(name=name, passed=False, output="The deliverable is empty.", built_in=True)
    missing = {_title(heading): heading for heading in headings(template)}
    for window in _windows(titled(), _OVERLAP) if missing else ():
        for line in _HEADING.findall(window):
            missing.pop(_title(line.decode(errors="ignore")), None)
    output = f"These headings are missing: {', '.join(missing.values())}" if missing else ""
    return CheckResult(name=name, passed=not missing, output=output, built_in=True)


def contains(check: Check, text: Text) -> CheckResult:
    """Line endings do not count."""
    needle = check.contains.encode().replace(b"\r\n", b"\n")
    passed = any(needle in window.replace(b"\r\n", b"\n") for window in _windows(text(), 2 * len(needle)))
    output = "" if passed else f'The output does not contain "{check.contains}".'
    return CheckResult(name=check.name, passed=passed, output=output)


def _windows(chunks: Iterable[bytes], overlap: int) -> Iterable[bytes]:
    window = b""
    for chunk in chunks:
        window = window[-overlap:] + chunk
        yield window


def _title(heading: str) -> str:
    """A heading's words, whatever its level, emphasis or letter case."""
    return " ".join(heading.strip(" \t\r#*_:：").casefold().split())
