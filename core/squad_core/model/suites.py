"""What a project's own tests or linter said at one moment."""

from pydantic import Field

from squad_core.model.contract import Contract, LooseEnum


class Suite(LooseEnum):
    PYTEST = "pytest"
    RUFF = "ruff"


class SuiteResult(Contract):
    suite: Suite
    ran: bool
    """Whether it got as far as a report."""
    passed: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()
    """With those that failed as expected (xfail)."""
    problems: dict[str, int] = Field(default_factory=dict)
    """How often each test failed, or each rule was broken in each file."""
    output: str = ""
