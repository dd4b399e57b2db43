"""Checks a finished run against checks that it never knew of, and leaves the run as it was."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from squad_core.backstage.checks import Checker
from squad_core.model.errors import InvalidInput, Refused
from squad_core.model.outcomes import CheckResult, Suspended
from squad_core.model.rows import StepRow
from squad_core.model.steps import Check, Origin, Purpose, Step
from squad_core.resources import Resources
from squad_core.storage.history import Reader
from squad_core.storage.step_log import StepLog


async def check(resources: Resources, run_path: str, checks: Sequence[Check]) -> list[CheckResult]:
    """Commands run in the sandbox only, on throwaway copies of the deliverable's files and of the project."""
    if any(each.role for each in checks):
        raise InvalidInput(
            'A role scores only within a run. Give "contains", "command" and "citations" checks here.'
        )
    state = (await asyncio.to_thread(Reader, run_path)).state
    if not (state.plan and state.ending and state.ending.parts):
        raise Refused(f"Run {state.id} is {state.status} and has no deliverable to check.")
    state.plan, state.conclusion, state.baseline = state.plan.but(checks=tuple(checks)), state.ending, None
    with TemporaryDirectory(prefix="agent-squad-check-") as scratch:
        (folder := Path(scratch, "check")).mkdir()
        step = Step(id="later check", needs=())
        row = StepRow(step.id, step, Purpose.CHECK, Origin.PLAN, "", len(state.steps), str(folder))
        checker = Checker(run_path, state, row, resources.refresh_settings(), Path(scratch, "tree"))
        outcome = await checker.work(lambda: StepLog(str(folder), resources.redactor))
    if isinstance(outcome, Suspended):
        raise Refused("Check commands need the sandbox, and none works here. `agent-squad doctor` says why.")
    results = (each for each in outcome.checks if not each.built_in)
    return [each.but(output=resources.redactor.text(each.output)) for each in results]
