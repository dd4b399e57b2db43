"""Tells the reasoning in a reply's text from its answer, for servers that leave the <think> tags in."""

import re
from collections.abc import Callable

from squad_core.model.log import LogKind

_OPEN, _CLOSE = "<think>", "</think>"
_CLOSING_LINE = re.compile(rf"^[ \t]*{_CLOSE}[ \t\r]*$", re.MULTILINE)


def split(text: str, may_begin_inside: bool) -> tuple[str, str]:
    """The reasoning and the answer. Anywhere but at the start or on a line of its own, a tag is a word."""
    if text.lstrip().startswith(_OPEN):
        reasoning, _, answer = text.lstrip().removeprefix(_OPEN).partition(_CLOSE)
        return reasoning.strip(), answer.lstrip()
    # Some chat templates write the opening tag themselves, so the model writes only the closing one.
    found = _CLOSING_LINE.search(text) if may_begin_inside else None
    if found and _OPEN not in (before := text[: found.start()]) and before.count("```") % 2 == 0:
        return before.strip(), text[found.end() :].lstrip()
    return "", text


class LiveText:
    """Shows streamed text as it comes, with a leading <think> block as reasoning."""

    def __init__(self, show: Callable[[LogKind, str], None]) -> None:
        self._show = show
        self._kind: LogKind | None = None
        """None until the start has shown whether it is a tag."""
        self._held = ""

    def feed(self, piece: str) -> None:
        text, self._held = self._held + piece, ""
        if self._kind is None:
            if _OPEN.startswith(text.lstrip()):
                self._held = text
                return
            thinks = text.lstrip().startswith(_OPEN)
            self._kind = LogKind.REASONING if thinks else LogKind.TEXT
            text = text.lstrip().removeprefix(_OPEN) if thinks else text
        if self._kind is LogKind.REASONING:
            reasoning, closed, text = text.partition(_CLOSE)
            if closed:
                self._kind = LogKind.TEXT
            elif (start := reasoning.rfind("<")) >= 0 and _CLOSE.startswith(reasoning[start:]):
                reasoning, self._held = reasoning[:start], reasoning[start:]
            if reasoning:
                self._show(LogKind.REASONING, reasoning)
        if text:
            self._show(LogKind.TEXT, text)
