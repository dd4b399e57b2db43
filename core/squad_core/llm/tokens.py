"""Estimates how many tokens text takes, on the safe side, with no tokenizer."""

import json
import string
from collections.abc import Iterable

from squad_core.llm.messages import Image, Message, Schema, ToolCall

_PER_MESSAGE = 8
_PER_IMAGE = 1600
_WORDS = (string.ascii_letters + " ").encode()
_ASCII = bytes(range(128))


def of_text(text: str) -> int:
    """Words take a token for four characters, but a digit or a mark often takes one of its own."""
    data = text.encode(errors="replace")
    other = data.translate(None, _WORDS)
    foreign = len(other.translate(None, _ASCII))
    return (len(data) - len(other)) // 4 + (len(other) - foreign) * 9 // 10 + foreign // 3


def of_messages(messages: Iterable[Message]) -> int:
    total = 0
    for message in messages:
        total += _PER_MESSAGE
        for part in message.parts:
            if isinstance(part, Image):
                total += _PER_IMAGE
            else:
                total += of_text(part.name + part.arguments if isinstance(part, ToolCall) else part.text)
    return total


def of_tools(tools: Iterable[Schema]) -> int:
    """The marks of a schema come in runs that tokenizers know, so it is counted by its length."""
    return sum(
        (len(each.name) + len(json.dumps(each.shape))) // 3 + of_text(each.description) for each in tools
    )
