"""Words the commit that holds a run's changes, from its goal and from what its author handed back."""

import re
import textwrap
from collections.abc import Sequence

from squad_core.model.text import Language

_WIDTH, _BODY_CHARS, _NAMED = 72, 1200, 20
_CONTROLS = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f\ufeff]")
_CODE = re.compile(r"^ *(`{3,}|~{3,}).*?(?:^ *\1|\Z)", re.MULTILINE | re.DOTALL)
_HEADING_OR_TABLE = re.compile(r"^ *(?:#{1,6} |\||[-=*_]{3,} *$).*", re.MULTILINE)
_ITEM = re.compile(r" *(?:[-*+]|\d+[.)]) +")


def commit_message(goal: str, report: str, left_out: Sequence[str], language: Language) -> str:
    """The goal's first sentence, the prose that the report opens with, and the files that are not whole."""
    goal = _CONTROLS.sub("", goal).strip().lstrip("# ")
    sentence = re.split(r"(?<!\b[a-z]\.[a-z])\.\s|[。\n]", goal + "\n", maxsplit=1)[0].strip()
    subject = sentence
    if len(sentence) > _WIDTH:
        subject = textwrap.wrap(sentence, _WIDTH - 1)[0] + "…"
    body = [_wrapped(sentence)] * (subject != sentence) + _opening(report)
    if left_out:
        paths = [f"- {_CONTROLS.sub('', path)}" for path in left_out[:_NAMED]] + ["- …"] * (
            len(left_out) > _NAMED
        )
        body.append("\n".join([language.say("Left out, whole or in part:"), *paths]))
    return "\n\n".join([subject or language.say("Apply a squad's changes"), *body])


def _opening(report: str) -> list[str]:
    """Whole paragraphs, as many as fit. Git takes a line that starts with # for a comment."""
    prose = _HEADING_OR_TABLE.sub("", _CODE.sub("", _CONTROLS.sub("", report)))
    prose = re.sub(r"(?<!\w)\*\*(\w[^*\n]*)\*\*(?!\w)", r"\1", prose)
    kept: list[str] = []
    for paragraph in filter(str.strip, re.split(r"\n\s*\n", prose)):
        if sum(map(len, kept)) + len(paragraph) > _BODY_CHARS:
            kept = kept or [_wrapped(paragraph[:_BODY_CHARS].strip() + "…")]
            break
        items = re.split(rf"\n(?={_ITEM.pattern})", paragraph.strip("\n"))
        kept.append("\n".join(map(_wrapped, items)))
    # These led into the code or the table that is gone.
    return [each for each in kept if not each.endswith((":", "："))] or kept[:1]


def _wrapped(text: str) -> str:
    indent = " " * found.end() if (found := _ITEM.match(text)) else ""
    joined = re.sub(r"\s*\n\s*", " ", text)
    return textwrap.fill(
        joined, _WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
