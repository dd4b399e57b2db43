"""The work of a check step: one round of checks, or the baseline of a project's own tests."""

import asyncio
import shlex
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from squad_core.engine.inputs import Inputs, lay_out
from squad_core.model.endings import Part
from squad_core.model.log import LogKind
from squad_core.model.outcomes import CheckResult, CommandRequest, Delivery, Suspended
from squad_core.model.projects import COPY
from squad_core.model.rows import StepRow
from squad_core.model.scores import feedback_of, score_of
from squad_core.model.settings import Settings
from squad_core.model.state import RunState
from squad_core.model.steps import Check, Purpose
from squad_core.model.suites import Suite, SuiteResult
from squad_core.quality import checks
from squad_core.workspace import deliverable
from squad_core.workspace.checkpoints import Checkpoint
from squad_core.workspace.deliveries import OUTPUT
from squad_core.workspace.steplog import StepLog

_KEPT_BYTES = 6000
_REFUSED = "It was not run: there is no sandbox here, and permission to run it unconfined was refused."


class Checker:
    """Commands start in a copy of the checked step's folder, since a finished attempt's files never change."""

    def __init__(
        self, run_path: str, state: RunState, row: StepRow, settings: Settings, copy: Path | None = None
    ) -> None:
        self._copy = copy or Path(run_path, COPY)
        self._path, self._state, self._row, self._settings = run_path, state, row, settings
        self._folder = Path(run_path, row.folder)
        self._confined = True

    async def work(self, open_folder: Callable[[], StepLog]) -> Delivery | Suspended:
        state, row = self._state, self._row
        declared = state.checks_on(row.subject) if row.purpose is Purpose.CHECK else ()
        suites = self._suites()
        if not suites and not any(check.command for check in declared):
            return Delivery(checks=tuple(self._without_commands(declared)))
        from squad_core.processes import sandbox
        from squad_core.quality.suites import command

        self._confined = not await sandbox.problem()
        if not self._confined and row.reply is None:
            commands = [
                *(check.command for check in declared if check.command),
                *(command(s, self._folder) for s in suites),
            ]
            return Suspended(request=self._request(commands))
        log = open_folder()
        try:
            return await self._with_commands(declared, suites, log)
        finally:
            log.close()

    def _suites(self) -> list[Suite]:
        state, first = self._state, self._row.purpose is Purpose.BASELINE
        if not first and (self._row.subject or not state.changed_project or state.baseline is None):
            return []
        from squad_core.quality.suites import discover

        found = discover(self._copy)
        if first:
            return found
        # A linter that is not installed is no fault of the run's. Tests that cannot run are never a pass.
        known = [each.suite for each in state.baseline or () if each.ran or each.suite is Suite.PYTEST]
        return [Suite.PYTEST, *known] if Suite.PYTEST in found and Suite.PYTEST not in known else known

    def _parts(self) -> Sequence[Part]:
        state, subject = self._state, self._row.subject
        if subject:
            return [Part(step=subject, attempt=state.steps[subject].attempt)]
        return state.conclusion.parts if state.conclusion else ()

    def _without_commands(self, declared: Sequence[Check]) -> list[CheckResult]:
        if self._row.purpose is Purpose.BASELINE:
            return []
        state, text = self._state, partial(deliverable.chunks, self._path, self._state, self._parts())
        results = (
            [] if self._row.subject else [checks.built_in(partial(text, titles=False), text, state.template)]
        )
        results += [checks.contains(check, text) for check in declared if check.contains]
        by_role = [check for check in declared if check.role]
        return results + [
            _scored(check, state.steps[critic])
            for check, critic in zip(by_role, self._row.needs, strict=True)
        ]

    async def _with_commands(
        self, declared: Sequence[Check], suites: Sequence[Suite], log: StepLog
    ) -> Delivery:
        from squad_core.quality.suites import compare, touched_tests

        await asyncio.to_thread(self._lay_out)
        results = self._without_commands(declared)
        for check in (check for check in declared if check.command):
            code, output = await self._run(check.command, log)
            said = f"It exited {code}.\n{output}".strip() if code else output
            results.append(CheckResult(name=check.name, passed=code == 0, output="" if code == 0 else said))
        measured = [await self._measure(suite, log) for suite in suites]
        if self._row.purpose is Purpose.BASELINE:
            return Delivery(suites=tuple(measured))
        before = {each.suite: each for each in self._state.baseline or ()}
        # The first tests of a project count wherever pytest is there to run them.
        results += [
            compare(before.get(each.suite) or SuiteResult(suite=each.suite, ran=False), each)
            for each in measured
            if each.ran or each.suite in before
        ]
        if not self._row.subject and (project := self._state.changed_project):
            from squad_core.workspace.projects import changed_paths

            changes = await asyncio.to_thread(changed_paths, self._path, project.base, self._state.snapshot)
            results[0] = results[0].but(
                notice=touched_tests(each.path for each in changes if each.kind != "added")
            )
        return Delivery(checks=tuple(results))

    def _lay_out(self) -> None:
        inputs, parts = Inputs(), self._parts()
        for part in (part for part in parts if part.step):
            inputs.bring(self._path, self._state.steps[part.step], part.attempt, ".", whole=False, files=True)
        inputs.copies = {name: source for name, source in inputs.copies.items() if name not in inputs.texts}
        lay_out(str(self._folder), inputs)
        with open(self._folder / OUTPUT, "xb") as file:
            file.writelines(deliverable.chunks(self._path, self._state, parts))

    async def _measure(self, suite: Suite, log: StepLog) -> SuiteResult:
        from squad_core.quality.suites import command, read_report

        _, output = await self._run(command(suite, self._folder), log)
        project = self._state.created.project
        roots = [project.path, str(self._copy)] if project else []
        return await asyncio.to_thread(read_report, suite, self._folder, roots, output)

    async def _run(self, command: Sequence[str], log: StepLog) -> tuple[int | None, str]:
        """The exit code, or None if there was none, and the start and end of what it printed."""
        from squad_core.processes import sandbox
        from squad_core.processes.capture import Capture
        from squad_core.processes.child import CannotStart

        if self._row.reply and self._row.reply.choice == "reject":
            return None, _REFUSED
        project, kept = self._state.created.project, Capture(_KEPT_BYTES)
        place = sandbox.Place(
            folder=self._folder,
            project=project,
            copy=self._copy if project else None,
            project_writable=True,
            readable=tuple(Path(self._path, "context").glob("materials_text")),
            data=Path(self._path).parents[1],
            settings=self._settings,
        )

        log.write(LogKind.TOOL_CALL, shlex.join(command), "check")
        lock = Checkpoint(self._path, self._row.number, self._row.attempt).process_lock()
        code, ending = None, ""
        try:
            async with asyncio.timeout(seconds := self._state.options.check_timeout_s):
                code = await sandbox.run(command, place, lock=lock, output=kept, confined=self._confined)
        except TimeoutError:
            ending = f"\nIt was stopped after check_timeout_s = {seconds:g}."
        except CannotStart as error:
            ending = str(error)
        output = (kept.text() + ending).strip()
        log.write(LogKind.TOOL_RESULT, output, "check")
        return code, output

    def _request(self, commands: Sequence[Sequence[str]]) -> CommandRequest:
        project = self._state.created.project
        return CommandRequest(
            about="command",
            command="\n".join(map(shlex.join, commands)),
            folder=COPY if project else self._row.folder,
            role="the checks",
            sandboxed=False,
            cut_off=self._row.interrupted,
        )


def _scored(check: Check, critic: StepRow) -> CheckResult:
    result = critic.result
    score = score_of(result) if result else None
    if result is None or score is None:
        why = f"It failed: {critic.reason}" if result is None else "It gave no score from 0 to 1."
        return CheckResult(name=check.name, passed=False, output=why)
    return CheckResult(
        name=check.name,
        passed=score >= check.min_score,
        output=f"Score {score:g}. {feedback_of(result)[:4000]}",
    )
