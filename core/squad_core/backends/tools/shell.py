"""The shell tool."""

import os
from pathlib import Path

from pydantic import Field

from squad_core.backends.contract import Assignment
from squad_core.backends.tools.definition import CallContext, ErrorResult, Result, check_permission, tool
from squad_core.files.disk import require_room
from squad_core.model.contract import Contract
from squad_core.model.errors import InvalidInput
from squad_core.model.outcomes import CommandRequest
from squad_core.model.roles import Shell, ToolProfile
from squad_core.processes import sandbox
from squad_core.processes.child import CannotStart, Capture
from squad_core.processes.timeouts import TimeLimit
from squad_core.secrets.redaction import Redactor
from squad_core.storage.deliveries import GIVEN

_SHELL = "/bin/bash" if os.path.exists("/bin/bash") else "/bin/sh"


class RunCommand(Contract):
    """Run a shell command, with no input and no network. It starts where relative paths start. $STEP is
    your step's folder and $MATERIALS the materials' text; $ORIGINALS has them as they were given. Only files
    in $STEP and the project outlast it: no process, variable or cd does. Of long output you get the start and
    the end."""

    command: str = Field(min_length=1, max_length=30_000)


async def _run(given: RunCommand, use: CallContext) -> Result:
    if "\0" in given.command:
        raise InvalidInput("A command cannot hold a NUL character. Leave it out.")
    assignment, confined = use.assignment, not await sandbox.problem()
    start = assignment.project_copy or assignment.folder
    wanted = CommandRequest(
        about="command",
        command=given.command,
        folder=os.path.relpath(start, assignment.run_path),
        role=assignment.role.key,
        sandboxed=confined,
    )
    if held := check_permission(
        wanted, use, allowed=confined and assignment.role.bash_permission is Shell.ALLOW
    ):
        return held
    said = Capture(use.page_chars, Redactor(assignment.settings.secrets).printed)
    limit = assignment.settings.sandbox.timeout_s
    try:
        async with TimeLimit(limit):
            code = await sandbox.run(
                [_SHELL, "-c", given.command],
                _sandbox_spec(assignment),
                lock=assignment.checkpoint.process_lock(),
                output=said,
                confined=confined,
                variables={
                    "AGENT_SQUAD_STEP": assignment.step.id,
                    "STEP": str(assignment.folder.resolve()),
                    "MATERIALS": str(assignment.materials.resolve()),
                    "ORIGINALS": str(assignment.originals.resolve()),
                },
            )
        ending = f"Exit code {code}."
    except TimeoutError:
        code, ending = None, f"Stopped at the time limit of {limit:g} s."
    except CannotStart as error:
        return ErrorResult(f"Error: {error}")
    if code:
        require_room(assignment.path)
    text = said.text().rstrip("\n")
    text = f"{text}\n[{ending}]" if text else f"[{ending}]"
    return text if code == 0 else ErrorResult(text)


def _sandbox_spec(assignment: Assignment) -> sandbox.SandboxSpec:
    # Only what exists can be mounted read-only.
    for name in ("inputs", "inbox"):
        (assignment.folder / name).mkdir(exist_ok=True)
    return sandbox.SandboxSpec(
        folder=assignment.folder,
        project=assignment.project,
        copy=assignment.project_copy,
        project_writable=assignment.role.tool_profile is ToolProfile.WRITE,
        readable=(
            assignment.materials,
            assignment.originals,
            *(assignment.folder / name for name in sorted(GIVEN)),
        ),
        data=Path(assignment.run_path).parents[1],
        settings=assignment.settings,
    )


TOOL = tool("shell", RunCommand, _run)
