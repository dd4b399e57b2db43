"""The pieces that a brief's inputs are written with."""

import re

_STRUCTURE = re.compile(r"^ {0,3}(?:#|```)", re.MULTILINE)


def section(source: str, text: str, remarks: str = "") -> str:
    """Text with headings or fences of its own is fenced, so that it cannot pass for part of the brief.

    `remarks` about the text follow the fence, so that an agent that hands the text back leaves them out.
    """
    if ("#" in text or "```" in text) and _STRUCTURE.search(text):
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
        text = f"{fence}text\n{text}\n{fence}"
    return f"### {source}\n\n{text}{remarks}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
