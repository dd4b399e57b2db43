"""What gates are called, and the words of their dialogs in the language of a run."""

from typing import NamedTuple

from squad_core.model.text import Language
from squad_tui.figures import counted


class Words(NamedTuple):
    language: str

    def __call__(self, english: str, *values: object) -> str:
        """Values fill the braces, and stay as they are."""
        return Language(self.language).say(english, *values)

    def counted(self, number: int, noun: str) -> str:
        return self(f"{{:,}} {noun}", number) if self.language == "zh" else counted(number, noun)


ENGLISH = Words("en")


def gate_name(kind: str) -> str:
    return "plan review" if kind == "spec_review" else kind.replace("_", " ")
