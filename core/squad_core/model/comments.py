"""The operator's comments on a run's result, and how they are worded for the author who revises it."""

import re
from collections.abc import Sequence
from typing import Self

from pydantic import Field, model_validator

from squad_core.locales import phrase
from squad_core.model.contract import Contract
from squad_core.model.diffs import FileDiff, Hunk, Place
from squad_core.model.text import Language, excerpt

_QUOTED_CHARS = 2000
_TITLE_AND_PASSAGE = re.compile(r"^\*\*[^\n]+\*\*\n\n(`{3,})\n.*?\n\1\n\n", re.MULTILINE | re.DOTALL)


class Comment(Contract):
    """A remark on a file, on some of its lines, or on a quoted passage."""

    text: str
    path: str = ""
    """A file of the project, or `output.md` for the deliverable."""
    line: int = Field(0, ge=0)
    """The first line, counted from 1. 0 for none."""
    end_line: int = Field(0, ge=0)
    """The last line, if there are several."""
    removed: bool = False
    """The work took these lines out, so their numbers are those from before it."""
    quote: str = ""
    """The passage. Without it, the lines are read from the file."""

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not self.text.strip():
            raise ValueError(phrase("a comment needs a text"))
        if not (self.path or self.quote):
            raise ValueError(phrase("a comment needs a path or a quote"))
        if self.end_line and not 0 < self.line <= self.end_line:
            raise ValueError(phrase("end_line needs a line, and cannot come before it"))
        return self

    @property
    def last_line(self) -> int:
        return self.end_line or self.line

    @property
    def place(self) -> str:
        """Such as `calc.py:3-5`."""
        return self.path and str(Place(self.path, self.line, self.last_line))


class ReviewDraft(Contract):
    """What the operator has noted on a result, and has not yet sent or applied."""

    comments: tuple[Comment, ...] = ()
    left_out: tuple[Place, ...] = ()

    def replaced(self, old: Comment | None, new: Comment | None) -> Self:
        """Adds, changes or deletes a comment."""
        comments = [new if each == old else each for each in self.comments] if old else [*self.comments, new]
        return self.but(comments=tuple(dict.fromkeys(filter(None, comments))))

    def toggled(self, file: FileDiff, hunk: Hunk | None) -> Self:
        """Leaves out a hunk or else the file, or takes it back in."""
        others = [each for each in self.left_out if each.path != file.path]
        out = [each for each in file.hunks if any(place.covers(file, each) for place in self.left_out)]
        if hunk:
            out = [each for each in file.hunks if (each in out) != (each is hunk)]
            whole = len(out) == len(file.hunks)
        else:
            out, whole = [], Place(file.path) not in self.left_out
        own = (
            [Place(file.path)] if whole else [Place(file.path, each.new_start, each.new_end) for each in out]
        )
        return self.but(left_out=(*others, *own))


def as_instruction(text: str, comments: Sequence[Comment], language: Language) -> str:
    """One instruction: the text, then each comment under its place and its passage."""
    parts = [text.strip()]
    for number, comment in enumerate(comments, 1):
        title = language.say("Comment {number} of {count}", number=number, count=len(comments))
        title += f" · {comment.place}" * bool(comment.path)
        if comment.removed:
            title += " · " + language.say("removed lines, numbered as they were")
        parts += [f"**{title}**", _fenced(excerpt(comment.quote, _QUOTED_CHARS)), comment.text.strip()]
    return "\n\n".join(filter(None, parts))


def without_passages(instruction: str) -> str:
    """What the operator wrote themselves: the titles and passages that `as_instruction` adds are taken out."""
    return _TITLE_AND_PASSAGE.sub("", instruction)


def _fenced(quote: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", quote))])
    return quote and f"{fence}\n{quote}\n{fence}"
