"""Small rules about people's text: its language, lists, excerpts and headings."""

import re
from collections.abc import Iterable
from itertools import count
from typing import Annotated

from pydantic import BeforeValidator

from squad_core.locales import Phrase, counted, fill, phrase
from squad_core.model.contract import LooseEnum


class Language(LooseEnum):
    EN = "en"
    ZH = "zh"

    def say(self, english: str, /, *values: object, **named: object) -> str:
        """A message in this language, which is a run's: for models and deliverables."""
        return fill(self.value, english, values, named)

    def phrase(self, english: str, /, *values: object, **named: object) -> Phrase:
        """As `say`, for text that people read too, such as a gate's question. They read it in their own."""
        return phrase(english, *values, **named).for_programs_in(self.value)

    def counted(self, number: int, noun: str) -> str:
        return counted(number, noun).said_in(self)


def language_of(text: str) -> Language:
    """Chinese when it has as many Han characters as Latin words: Chinese goals often name English things."""
    sample = text[:4000]
    han = 0 if sample.isascii() else sum("\u3400" <= each <= "\u9fff" for each in sample)
    return Language.ZH if han and han >= len(re.findall("[A-Za-z]+", sample)) else Language.EN


def split_list(value: object) -> object:
    """Reads "a, b，c" as a list."""
    if isinstance(value, str):
        return tuple(item.strip() for item in re.split("[,，、]", value) if item.strip())
    return value


NameList = Annotated[tuple[str, ...], BeforeValidator(split_list)]


def excerpt(text: str, size: int) -> str:
    """The start and end of a long text, with a line that says how much is left out."""
    if len(text) <= size:
        return text
    head, tail = size * 3 // 4, size // 4
    return f"{text[:head]}\n[… {len(text) - head - tail} characters left out …]\n{text[len(text) - tail :]}"


def first_line(text: str, size: int = 80) -> str:
    line = text.lstrip()[: size + 1].partition("\n")[0].rstrip()
    return line if len(line) <= size else line[: size - 1] + "…"


def headings(markdown: str) -> list[str]:
    """The Markdown heading lines of a template."""
    return [line.strip() for line in markdown.splitlines() if re.match(r" {0,3}#{1,6}\s*[^#\s]", line)]


def same_words(a: str, b: str) -> bool:
    """Whether two questions differ only in letter case, spacing and closing punctuation."""
    first, second = ("".join(text.casefold().split()).rstrip("?？.。") for text in (a, b))
    return first == second


def unused_key(key: str, taken: Iterable[str]) -> str:
    """The key, with a number after it if it is taken in any letter case."""
    folded = {each.casefold() for each in taken}
    names = (key if number == 1 else f"{key}-{number}" for number in count(1))
    return next(name for name in names if name.casefold() not in folded)


GROUND_RULE = (
    "Settle minor unknowns yourself, and record what you assumed. Ask only about what changes the outcome,"
    " the approach, access or safety. Report only work that you did."
)
"""For every agent and planner."""
