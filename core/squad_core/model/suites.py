"""What a project's own tests or linter said at one moment."""

from pydantic import Field

from squad_core.model.contract import Contract, LooseEnum

NO_TESTS = "none"
"""The test command that turns a project's tests off."""


class Suite(LooseEnum):
    PYTEST = "pytest"
    CARGO = "cargo"
    GO = "go"
    COMMAND = "tests"
    """Any other test command. Only its exit code is known."""
    RUFF = "ruff"


class SuiteResult(Contract):
    suite: Suite
    command: str = ""
    """The test command. Empty for the linter, and in runs that were stored when it was always pytest."""
    ran: bool
    """Whether it got as far as a report."""
    passed: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()
    """With those that failed as expected (xfail)."""
    problems: dict[str, int] = Field(default_factory=dict)
    """How often each test failed, or each rule was broken in each file."""
    output: str = ""
