"""Turns a workflow's text, with its `{{ … }}`, into literal pieces and places for outputs."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby

from pydantic import JsonValue

from squad_core.locales import phrase
from squad_core.model.errors import InvalidInput, suggest
from squad_core.model.steps import OutputOf, Text
from squad_core.model.text import first_line

Known = Mapping[str, Text]
"""What each reference stands for, by its name, such as `inputs.topic`."""

_OPEN = "{{"
_REFERENCE = re.compile(r"\{\{([^{}]*|\s*'\{\{'\s*)\}\}")
_LITERAL = "'{{'"
_IN_SINGLE_QUOTES = re.compile(
    r"""(?:(?<!\S)#[^\n]*+|\\.|'[^']*+'|"(?:\\.|[^"\\])*+"|[^'"\\])*+'[^']*+""", re.DOTALL
)


def resolve(text: str, known: Known) -> Text:
    return _joined(
        piece for each in _read(text, known) for piece in ((each,) if isinstance(each, str) else each)
    )


def resolve_json(value: JsonValue, known: Known) -> Text:
    """The value as JSON text. Each place is inside a string, so what fills it has to be `escaped`."""
    return _joined(_json_pieces(value, known))


def resolve_command(command: str, known: Known) -> tuple[str, dict[str, Text]]:
    """A shell command with a variable for each reference, so that the shell reads no value as code."""
    variables: dict[str, Text] = {}
    words: list[str] = []
    for piece in _read(command, known):
        if not isinstance(piece, str):
            variables[name := f"value{len(variables) + 1}"] = piece
            if _IN_SINGLE_QUOTES.fullmatch("".join(words)):
                raise InvalidInput(
                    phrase(
                        "A reference is inside single quotes, where the shell would not fill it in."
                        " Write it outside them, or between double quotes."
                    )
                )
            # One word in this form, whether or not the command has double quotes around it.
            piece = f'${{{name}+"${name}"}}'
        words.append(piece)
    return "".join(words), variables


def escaped(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def described(text: Text) -> str:
    """The text for people to read, with each step's name in the place of its output."""
    return "".join(each if isinstance(each, str) else f"‹{each.output_of}›" for each in text)


def _read(text: str, known: Known) -> Iterator[str | Text]:
    for index, piece in enumerate(_REFERENCE.split(text)):
        name = piece.strip()
        if index % 2 == 0:
            if _OPEN in piece:
                raise InvalidInput(
                    phrase(
                        "{piece!r} is not a whole reference. For the two braces themselves, write {{{{ {literal}"
                        " }}}}.",
                        piece=first_line(piece[piece.index(_OPEN) :], 40),
                        literal=_LITERAL,
                    )
                )
            yield piece
        elif name == _LITERAL:
            yield _OPEN
        elif name in known:
            yield known[name]
        else:
            raise InvalidInput(
                phrase(
                    "{{{{ {name} }}}} is no input, and no output of an earlier step. {hint}",
                    name=first_line(name),
                    hint=suggest(name[:200], known),
                )
            )


def _json_pieces(value: JsonValue, known: Known) -> Iterator[str | OutputOf]:
    if isinstance(value, str):
        yield '"'
        yield from (escaped(each) if isinstance(each, str) else each for each in resolve(value, known))
        yield '"'
    elif isinstance(value, dict):
        yield "{"
        for index, (key, inner) in enumerate(value.items()):
            yield f'{", " if index else ""}"{escaped(key)}": '
            yield from _json_pieces(inner, known)
        yield "}"
    elif isinstance(value, list):
        yield "["
        for index, inner in enumerate(value):
            yield ", " if index else ""
            yield from _json_pieces(inner, known)
        yield "]"
    else:
        yield json.dumps(value)


def _joined(pieces: Iterable[str | OutputOf]) -> Text:
    joined: list[str | OutputOf] = []
    for literal, run in groupby(filter(None, pieces), lambda each: isinstance(each, str)):
        alike = list(run)
        joined += ["".join(map(str, alike))] if literal else alike
    return tuple(joined)
