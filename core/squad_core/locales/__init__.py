"""The message catalogue and the reader's language. English is the source text, and Chinese a gettext file.

It imports little, since the console's first paint needs it.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache

LANGUAGES = {"en": "English", "zh": "中文"}
_reader = "en"
_WHOLE = "{}"


def reader() -> str:
    """The language in which this process shows text to people."""
    return _reader


def set_reader(language: str) -> None:
    global _reader
    _reader = language


@cache
def _catalogue(language: str) -> Callable[[str], str]:
    import gettext

    return gettext.translation("squad", __path__[0], [language], fallback=True).gettext


def fill(language: str, english: str, values: Sequence[object], named: Mapping[str, object]) -> str:
    """A message in that language. Values fill its braces, and are never read as a template."""
    text = english if language == "en" else _catalogue(language)(english)
    if not (values or named):
        return text
    return text.format(
        *(_value(each, language) for each in values),
        **{name: _value(each, language) for name, each in named.items()},
    )


def phrase_in(value: object) -> "Phrase | None":
    """The phrase that a value is, or that an error was raised with."""
    held = value.args[0] if isinstance(value, BaseException) and len(value.args) == 1 else value
    return held if isinstance(held, Phrase) else None


def _value(value: object, language: str) -> object:
    return value if (held := phrase_in(value)) is None else held.said_in(language)


class Phrase(str):
    """English text that keeps its message and values, so that a face can word it for its reader.

    Programs, models and JSON get the English. Any string operation on it gives plain English text.
    """

    message: str
    values: Sequence[object] = ()
    named: Mapping[str, object]

    @classmethod
    def of(cls, text: str, message: str, values: Sequence[object], named: Mapping[str, object]) -> "Phrase":
        made = cls(text)
        made.message, made.values, made.named = message, values, named
        return made

    def said_in(self, language: str) -> str:
        as_it_is = language == "en" and self.message != _WHOLE
        return str.__str__(self) if as_it_is else fill(language, self.message, self.values, self.named)

    def for_programs_in(self, language: str) -> "Phrase":
        """The same message, whose plain text is in that language. A face still words it for its reader."""
        return self if language == "en" else Phrase.of(self.said_in(language), _WHOLE, (self,), {})


def phrase(english: str, /, *values: object, **named: object) -> Phrase:
    """A message to be worded later: for errors, tables and anything that is stored."""
    return Phrase.of(fill("en", english, values, named), english, values, named)


def counted(number: int, noun: str) -> Phrase:
    """Such as "3 steps". The catalogue has the message "{:,} step"."""
    return Phrase.of(f"{number:,} {noun}{'' if number == 1 else 's'}", f"{{:,}} {noun}", (number,), {})


def tr(english: str, /, *values: object, **named: object) -> str:
    """A message in the reader's language, to show now."""
    return fill(_reader, english, values, named)


def worded(text: object) -> str:
    """A phrase, or an error that holds one, in the reader's language. Any other text stays as it is."""
    return str(_value(text, _reader))


def gate_label(kind: str) -> str:
    """What people call a kind of gate. It is here because the console's first paint loads no model."""
    return "plan review" if kind == "spec_review" else kind.replace("_", " ")
