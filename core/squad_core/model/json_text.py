"""Takes JSON, and names, out of a model's text."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, overload

from pydantic import JsonValue

from squad_core.locales import phrase
from squad_core.model.contract import read_json
from squad_core.model.errors import InvalidInput

# Repeats are possessive and the scans never go back, so any text takes linear time.
_TAG = re.compile(
    r'[\[{,:]\s*+"(?:[^"\\\n]|\\.)*+"(?=\s*+[,:}\]])'
    r"|(?<!`)`[^`\n]{0,40}</?think>[^`\n]{0,40}`(?!`)"
    r"|(?P<open><think(?:ing)?>)|(?P<close></think(?:ing)?>)",
    re.IGNORECASE,
)
_CLOSING_TAG = re.compile(r"</think(?:ing)?>", re.IGNORECASE)
_START = re.compile(
    r"""(?P<plain>\{\s*+(?:["}]|\Z)|\[\s*+(?:\{|\Z))"""
    r"""|\{\s*+(?:['“]|/[/*]|\w++\s*+:|\.\.\.|…)"""
    r"""|\[(?! \])(?![-\d.,\s]{1,40}\))\s*+"""
    r"""(?:["'\[\]]|/[/*]|(?:-?\d[\d.eE+-]*+|true|false|null|\.\.\.|…)\s*+[,\]])"""
)
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"?|(?P<open>[\[{])|(?P<close>[\]}])|(?P<fence>```)', re.DOTALL)
_FENCE_BEFORE = re.compile(r"(?:```|~~~)(?:json\w*)?\s*+\Z", re.IGNORECASE)
_FENCE_AFTER = re.compile(r"\s*+(?:```|~~~|\Z)")
_MEMBER_AFTER = re.compile(r'\s*+,\s*+"[^"\n]*+"\s*+:')
_MEMBER_BEFORE = re.compile(r'(?:"\s*+:|[\]}"]\s*+,)\s*+\Z')
_MORE_AFTER = re.compile(r"\s*+[,\]}]")
_WHERE = phrase("The reply")
_MOST_SPANS = 10_000


class _Span(NamedTuple):
    text: str
    fenced: bool
    plain: bool
    """It starts as only JSON does, so if it is broken it is a failed answer and not prose."""
    flaw: str


def without_reasoning(text: str) -> str:
    """Drops `<think>` blocks: whole, unopened or cut off. A tag quoted as code or in JSON stays."""
    kept: list[str] = []
    start = at = 0
    closable = True
    while tag := _TAG.search(text, at):
        at = tag.end()
        if tag["close"]:
            kept, start = [], at
        elif tag["open"]:
            closing = _CLOSING_TAG.search(text, at) if closable else None
            closable = closing is not None
            # Inside a sentence, a tag that never closes is being talked about.
            if closing or not text[max(start, tag.start() - 8) : tag.start()].rpartition("\n")[2].strip():
                kept.append(text[start : tag.start()])
                start = at = closing.end() if closing else len(text)
    return "".join([*kept, text[start:]]).strip() if start else text


@overload
def json_in(text: str, want: type[dict[Any, Any]]) -> dict[str, JsonValue]: ...
@overload
def json_in(text: str, want: type[list[Any]]) -> list[JsonValue]: ...
def json_in(text: str, want: type[dict[Any, Any]] | type[list[Any]]) -> JsonValue:
    """The answer among the text's outermost values: a fenced one, else the most substantial, else the last.

    A broken value competes too, so that an example before a cut-off answer is never taken for the answer.
    """
    noun = phrase("object") if want is dict else phrase("array")
    best: JsonValue | InvalidInput = InvalidInput(
        phrase("{where} has no JSON {noun}. Give one.", where=_WHERE, noun=noun)
    )
    best_rank = (False, -1)
    for count, span in enumerate(_spans(without_reasoning(text))):
        if count == _MOST_SPANS:
            raise InvalidInput(
                phrase(
                    "{where} has over {limit:,} bracketed values. Give one JSON {noun}.",
                    where=_WHERE,
                    limit=_MOST_SPANS,
                    noun=noun,
                )
            )
        found: JsonValue | InvalidInput
        try:
            if span.flaw:
                raise InvalidInput(
                    phrase(
                        "{where}'s JSON {flaw}. Give one whole JSON {noun}.",
                        where=_WHERE,
                        flaw=span.flaw,
                        noun=noun,
                    )
                )
            value = read_json(span.text, _WHERE)
        except InvalidInput as error:
            answer = span.plain or (span.fenced and span.text.startswith("{" if want is dict else "["))
            found, rank = error, (span.fenced, _OBJECTS) if answer else (False, -1)
        else:
            found = _unwrapped(value) if want is list else value
            if not isinstance(found, want):
                continue
            rank = (span.fenced, _substance(found))
        if rank >= best_rank:
            best, best_rank = found, rank
    if isinstance(best, InvalidInput):
        raise best
    return best


_CITATION, _EMPTY, _VALUES, _OBJECTS = range(4)


def _substance(value: JsonValue) -> int:
    if not value:
        return _EMPTY
    if not isinstance(value, list) or any(isinstance(item, dict) for item in value):
        return _OBJECTS
    return _CITATION if all(isinstance(item, int) for item in value) else _VALUES


def _unwrapped(value: JsonValue) -> JsonValue:
    """Models held to JSON mode cannot answer with a bare array, and give {"findings": […]}."""
    if isinstance(value, dict):
        arrays = [inner for inner in value.values() if isinstance(inner, list)]
        if len(arrays) == 1 and (len(value) == 1 or _substance(arrays[0]) == _OBJECTS):
            return arrays[0]
    return value


def values_in(text: str) -> list[str]:
    """The text of each outermost bracketed value, whole or not."""
    return [span.text for span in _spans(without_reasoning(text))]


def _spans(text: str) -> Iterator[_Span]:
    at = 0
    while opening := _START.search(text, at):
        start = opening.start()
        before = text[max(at - 1, start - 200, 0) : start]
        at, closed = _end_of(text, start)
        inner = _MEMBER_AFTER.match(text, at) or (
            _MEMBER_BEFORE.search(before) and _MORE_AFTER.match(text, at)
        )
        yield _Span(
            text[start:at],
            fenced=bool(_FENCE_BEFORE.search(before) and _FENCE_AFTER.match(text, at)),
            plain=bool(opening["plain"]),
            flaw=phrase("is cut off")
            if not closed
            else phrase("has unbalanced brackets or quotes")
            if inner
            else "",
        )


def _end_of(text: str, start: int) -> tuple[int, bool]:
    """Where the value that opens at `start` ends, and whether its brackets closed."""
    depth = 0
    for token in _TOKEN.finditer(text, start):
        if token["fence"]:
            return token.start(), False
        depth += bool(token["open"]) - bool(token["close"])
        if not depth:
            return token.end(), True
    return len(text), False


def match_name(name: str, known: Iterable[str]) -> str | None:
    """The one known name that `name` means, ignoring case and the spaces and punctuation around it."""
    names = set(known)
    if name in names:
        return name
    for spell in (_folded, _bare):
        wanted = spell(name)
        if wanted and (found := [each for each in names if spell(each) == wanted]):
            return found[0] if len(found) == 1 else None
    return None


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().strip()


def _bare(name: str) -> str:
    name = _folded(name)
    # A sign such as the + of "c++" is part of a name; so is the # of "c#", which Unicode calls punctuation.
    marks = {c for c in set(name) if c in "`<>" or c.isspace() or unicodedata.category(c)[0] == "P"}
    return name.lstrip("".join(marks)).rstrip("".join(marks - {"#"}))
