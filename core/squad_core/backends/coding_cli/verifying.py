"""Runs the contract's verification command on what a worker wrote."""

from pathlib import Path

from squad_core.backends.coding_cli.site import Site
from squad_core.model.execution import UnitStatus
from squad_core.model.log import LogKind
from squad_core.model.projects import COPY, Project
from squad_core.processes import sandbox
from squad_core.processes.capture import Capture
from squad_core.processes.timeouts import TimeLimit
from squad_core.processes.watchdog import SHELL
from squad_core.secrets.redaction import Redactor

_OUTPUT_BYTES = 3000


async def objection(command: str, site: Site, folder: Path, lock: Path) -> tuple[UnitStatus, str] | None:
    """Why the change in this attempt's folder cannot be accepted, if it cannot."""
    if problem := await sandbox.problem():
        site.tell(LogKind.STATUS, f"The verification has no sandbox: {problem}")
        if not await site.may_run_unconfined(command, folder / COPY):
            return UnitStatus.BLOCKED, f"The change was discarded, since `{command}` may not run unconfined."
    (scratch := folder / "verification").mkdir()
    project = Project(path=site.project, base="")
    place = sandbox.Place(scratch, project, folder / COPY, True, (), site.data, site.settings)
    said = Capture(_OUTPUT_BYTES, Redactor(site.settings.secrets).printed)
    limit = site.settings.sandbox.timeout_s
    site.tell(LogKind.TOOL_CALL, command, "verify")
    try:
        async with TimeLimit(limit):
            code = await sandbox.run(
                [SHELL, "-c", command], place, lock=lock, output=said, confined=not problem
            )
        ending = f"exited with code {code}"
    except TimeoutError:
        code, ending = 1, f"ran past sandbox.timeout_s of {limit:g}"
    text = f"The verification {ending}.\n{said.text()}".strip()
    site.tell(LogKind.TOOL_RESULT, text)
    return (UnitStatus.FAILED_CLEAN, text) if code else None
