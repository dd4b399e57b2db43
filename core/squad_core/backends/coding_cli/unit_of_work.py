"""A unit of work: what its worker is told, where it is done, and the receipt that the worker must give."""

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

from pydantic import ConfigDict, Field, JsonValue, model_validator

from squad_core.backends.coding_cli.agent_execution_md import FILE, Glob
from squad_core.backends.coding_cli.cli_events import Log
from squad_core.files.paths import covered
from squad_core.locales import phrase
from squad_core.model.contract import Contract, parse
from squad_core.model.json_text import json_in, values_in
from squad_core.model.roles import ExecRole
from squad_core.model.settings import Settings
from squad_core.model.usage import Usage

_RECEIPT = """End your last message with one JSON object. It takes the place of any output file named above:

- When the work is done, it has "status": "completed", and a "summary" that is your whole answer. If you were \
asked to set fields, they go in an object under "fields".
- When you need something that only a person can give, it has "status": "blocked", and your "question".
"""
_CLAIM = re.compile(r'"status"\s*:\s*"(completed|blocked)"', re.IGNORECASE)


class Unit(Contract):
    """One task for a coding CLI, with the paths that it may change."""

    role: ExecRole
    task: str
    allow: tuple[Glob, ...]

    def outside(self, paths: list[str]) -> list[str]:
        return [path for path in paths if covered(path, [FILE]) or not covered(path, self.allow)]

    def prompt(self, verify: str, earlier_failure: str) -> str:
        """The worker's prompt. It starts with a heading, so that no CLI takes it for a flag or a subcommand."""
        paths = f"Change only these paths, and never {FILE}: {', '.join(self.allow)}."
        paragraphs = (
            f"# A unit of work ({self.role})",
            self.task,
            "# Rules",
            "The current folder is your own copy of the project. Do not commit, push or open a pull request.",
            f"{paths if self.allow else 'Change no file.'} Any other change discards all of your work.",
            f"This command must exit 0 afterwards: {verify}" if verify else "",
            earlier_failure and f"An earlier try was discarded, with all its changes: {earlier_failure}",
            _RECEIPT,
        )
        return "\n\n".join(filter(None, paragraphs)).replace("\0", "")


class Receipt(Contract):
    """The JSON object with which a worker ends: it has completed the unit, or it has a question."""

    model_config = ConfigDict(extra="ignore", str_strip_whitespace=True)

    status: Literal["completed", "blocked"]
    summary: str | None = None
    question: str | None = None
    fields: dict[str, JsonValue] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.text:
            raise ValueError(phrase('"completed" needs a "summary", and "blocked" a "question"'))
        return self

    @property
    def text(self) -> str:
        return (self.summary if self.status == "completed" else self.question) or ""


def receipt_in(text: str) -> Receipt:
    """The last receipt in a message. A worker also quotes the JSON that it edited, and the form that it was given."""
    claims = [each for each in values_in(text) if _CLAIM.search(each)]
    return parse(Receipt, json_in(claims[-1] if claims else text, dict), phrase("The receipt"))


@dataclass(frozen=True)
class UnitContext:
    """Where a unit is done: all that differs between a run and a repository on its own."""

    project: str
    """The operator's tree."""
    target: str
    """The tree that an accepted change goes into."""
    copy: Callable[[str], str]
    """Makes a workspace in an empty folder, and returns the snapshot at which it stands. It blocks."""
    workspaces: Path
    data: Path
    settings: Settings
    log: Log
    may_run_unconfined: Callable[[str, Path], Awaitable[bool]]
    """Asked, where there is no sandbox, about the verification command and its folder."""
    step: str = "exec"
    run: Path | None = None
    """The folder of the run whose installed packages the verification sees."""
    readable: tuple[Path, ...] = ()
    """What the worker may read in the data directory."""
    withheld: Callable[[], Sequence[str]] = tuple
    """The files with secrets that the last workspace was made without."""
    lock: Path | None = None
    starting: Callable[[Path], None] = lambda workspace: None
    spend: Callable[[str, Usage], None] = lambda model, usage: None
    hosts: Mapping[str, bool] = field(default_factory=dict)
    """Those that a person has allowed or refused for the run, for the verification."""
    allows_commands: bool = False
    """Whether a CLI that would ask about each command is told to run them."""
