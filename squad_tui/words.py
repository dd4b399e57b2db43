"""What gates are called, and the words of their dialogs in the language of a run."""

from typing import NamedTuple

from squad_core.locales import catalogue
from squad_tui.figures import counted


class Words(NamedTuple):
    language: str

    def __call__(self, english: str, *values: object) -> str:
        """Values fill the braces, and stay as they are."""
        text = english if self.language == "en" else catalogue(self.language).gettext(english)
        return text.format(*values) if values else text

    def counted(self, number: int, noun: str) -> str:
        return self(f"{{:,}} {noun}", number) if self.language == "zh" else counted(number, noun)


ENGLISH = Words("en")


def gate_name(kind: str) -> str:
    return "plan review" if kind == "spec_review" else kind.replace("_", " ")
