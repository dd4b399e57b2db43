"""The message catalogue and the reader's language. English is the source text, and Chinese a gettext file.

It imports little, since the console's first paint needs it.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache

LANGUAGES = {"en": "English", "zh": "中文"}
_reader = "en"
_WHOLE = "{}"
_CHINESE_SEPARATORS = {
    " ": " ",
    "": "",
    "\n": "\n",
    "\n\n": "\n\n",
    ", ": "、",
    "; ": "；",
    ": ": "：",
    " and ": " 和 ",
}
"""What `join` puts between its parts."""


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

    def __str__(self) -> str:
        """So `str(error)` keeps the phrase that the error was raised with."""
        return self

    def said_in(self, language: str) -> str:
        if self.message == _WHOLE and self.values:
            return str(_value(self.values[0], language))
        if language != "en" and self.message in _CHINESE_SEPARATORS:
            return _joined_in_chinese(self.message, [str(_value(each, language)) for each in self.values])
        # A stored message may be an older version's, or forged by a step. Only the catalogue's are templates.
        if language == "en" or _catalogue(language)(self.message) is self.message:
            return str.__str__(self)
        try:
            return fill(language, self.message, self.values, self.named)
        except (LookupError, ValueError):
            return str.__str__(self)

    def stored_name(self) -> dict[str, object]:
        return {"text": str.__str__(self), "message": self.message}

    def refilled(self, values: Sequence[object], named: Mapping[str, object]) -> "Phrase":
        """The same message with other values."""
        if self.message in _CHINESE_SEPARATORS:
            return join(self.message, map(str, values))
        return Phrase.of(fill("en", self.message, values, named), self.message, values, named)

    def for_programs_in(self, language: str) -> "Phrase":
        """The same message, whose plain text is in that language. A face still words it for its reader."""
        return self if language == "en" else Phrase.of(self.said_in(language), _WHOLE, (self,), {})


def phrase(english: str, /, *values: object, **named: object) -> Phrase:
    """A message to be worded later: for errors, tables and anything that is stored."""
    return Phrase.of(fill("en", english, values, named), english, values, named)


def term(word: str) -> Phrase:
    """One of the product's own words, such as a status, as a value of a phrase. Never give it outside text."""
    return Phrase.of(str(word), str(word), (), {})


def join(separator: str, parts: Iterable[str]) -> Phrase:
    """As `separator.join`, but the parts stay phrases, and empty ones are left out."""
    kept = [each for each in parts if each]
    return Phrase.of(separator.join(kept), separator, kept, {})


def _joined_in_chinese(separator: str, parts: Sequence[str]) -> str:
    """No space follows full-width punctuation."""
    between = _CHINESE_SEPARATORS[separator]
    ahead = (
        each if between == " " and each.endswith((*"。？！：",)) else each + between for each in parts[:-1]
    )
    return "".join([*ahead, *parts[-1:]])


def edited(text: str, change: Callable[[str], str]) -> str:
    """`change(text)`. A phrase's values are changed too, and it stays a phrase if they still give that text."""
    if not isinstance(text, Phrase):
        return change(text)

    def value(old: object) -> object:
        if isinstance(old, int | float):
            return old
        new = edited(before := str(old), change)
        return old if new is before or (new == before and not isinstance(before, Phrase)) else new

    wanted = change(str.__str__(text))
    values, named = [*map(value, text.values)], {name: value(each) for name, each in text.named.items()}
    before = [*text.values, *text.named.values()]
    same = all(new is old for new, old in zip([*values, *named.values()], before, strict=True))
    made = text if same else text.refilled(values, named)
    return made if made == wanted else wanted


def stored(value: object) -> object:
    """A phrase, or one of its values, as JSON data. `model.reasons.read_stored` undoes it."""
    if (held := phrase_in(value)) is None:
        # A message may quote, with escapes, a name that JSON cannot hold as it is.
        return value if isinstance(value, int | float) else str(value).encode(errors="replace").decode()
    parts = {
        "arguments": {name: stored(each) for name, each in held.named.items()},
        "values": [*map(stored, held.values)],
    }
    return held.stored_name() | {key: each for key, each in parts.items() if each}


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
