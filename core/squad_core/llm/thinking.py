"""Parts streamed text into the answer and the reasoning of its <think> blocks."""

import re
from collections.abc import Callable

from squad_core.model.log import LogKind

_OPEN, _CLOSE = "<think>", "</think>"
_TAG = re.compile(f"({_OPEN}|{_CLOSE})")


class Thinking:
    def __init__(self, show: Callable[[LogKind, str], None]) -> None:
        self._show = show
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._held = ""
        self._inside = False
        self._opened_at = 0

    def reason(self, piece: str) -> None:
        self._reasoning.append(piece)
        self._show(LogKind.REASONING, piece)

    def feed(self, piece: str) -> None:
        """Holds back an ending that the next piece may complete into a tag."""
        text, self._held = self._held + piece, ""
        start = text.rfind("<")
        ending = text[start:]
        if (
            start >= 0
            and not ending.endswith(">")
            and (_OPEN.startswith(ending) or _CLOSE.startswith(ending))
        ):
            text, self._held = text[:start], ending
        for part in _TAG.split(text):
            if part == _CLOSE and self._inside:
                self._inside = False
            elif part not in (_OPEN, _CLOSE) or self._inside or self._in_code():
                self._add(part)
            elif part == _OPEN:
                self._inside, self._opened_at = True, len(self._reasoning)
            elif not self._reasoning:
                # The chat template opened the block, so all that came before was reasoning.
                self.reason("".join(self._text))
                self._text.clear()

    def finish(self) -> tuple[str, str]:
        """The answer and the reasoning."""
        self._add(self._held)
        text = "".join(self._text)
        if self._inside and text.strip():
            # A tag in mid-answer that never closes was only a word of the answer.
            text += _OPEN + "".join(self._reasoning[self._opened_at :])
            del self._reasoning[self._opened_at :]
        return text.lstrip() if self._reasoning else text, "".join(self._reasoning).strip()

    def _add(self, piece: str) -> None:
        if piece and self._inside:
            self.reason(piece)
        elif piece:
            self._text.append(piece)
            self._show(LogKind.TEXT, piece)

    def _in_code(self) -> bool:
        """An answer may be about these very tags."""
        text = "".join(self._text)
        return text.count("```") % 2 == 1 or text.rpartition("\n")[2].count("`") % 2 == 1
