"""A run as an A2A task: its status, its conversation and its deliverables. These read files."""

import hashlib
import mimetypes
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

from a2a import types as a2a
from a2a.helpers import new_data_part

from squad_core.files.disk import open_regular
from squad_core.model import limits
from squad_core.model.endings import RunStatus
from squad_core.model.errors import InvalidInput
from squad_core.model.gates import Actor, Gate
from squad_core.model.reports import HashedFile, Manifest, RunSummary, summary_of
from squad_core.model.state import RunState
from squad_core.secrets.redaction import Redactor
from squad_core.squad import Squad

ARTIFACT_BYTES = 50 * limits.MB
"""For all of a task's files, which travel inside one response."""
_ENDED = {
    RunStatus.COMPLETED: a2a.TaskState.TASK_STATE_COMPLETED,
    RunStatus.DEGRADED: a2a.TaskState.TASK_STATE_COMPLETED,
    RunStatus.FAILED: a2a.TaskState.TASK_STATE_FAILED,
    RunStatus.CANCELLED: a2a.TaskState.TASK_STATE_CANCELED,
}


def state_of(summary: RunSummary) -> a2a.TaskState:
    """The run's status as an A2A state. A paused run is still at work, since only its operator can make it go on."""
    if summary.status is RunStatus.WAITING and summary.gates:
        return a2a.TaskState.TASK_STATE_INPUT_REQUIRED
    return _ENDED.get(summary.status, a2a.TaskState.TASK_STATE_WORKING)


def task_of(squad: Squad, run_id: str, with_artifacts: bool = True) -> a2a.Task:
    state = squad.state(run_id)
    summary = summary_of(state, squad.is_driven(run_id))
    manifest = squad.manifest(run_id) if state.ending else None
    if state.ending and not (manifest and manifest.journal.lines == state.seq):
        # Its deliverables are a moment behind its journal.
        summary, manifest = summary.but(status=RunStatus.RUNNING), None
    redactor = Redactor(squad.settings.secrets)
    status = status_of(summary, redactor)
    if status.state == a2a.TaskState.TASK_STATE_INPUT_REQUIRED:
        first = max(state.open_gates.values(), key=Gate.open_to_agents)
        status.message.CopyFrom(_question(summary, first, redactor))
    return a2a.Task(
        id=run_id,
        context_id=summary.a2a_context,
        status=status,
        history=_conversation(summary, state, redactor),
        artifacts=_artifacts(squad.folder(run_id), manifest) if manifest and with_artifacts else (),
        metadata={"runStatus": summary.status.value},
    )


def status_of(summary: RunSummary, redactor: Redactor) -> a2a.TaskStatus:
    done, total = summary.progress.done, summary.progress.total
    text = redactor.text(summary.reason) or f"Steps done: {done} of {total}."
    return a2a.TaskStatus(
        state=state_of(summary),
        message=_message(summary, f"{summary.status}-{done}-{total}", a2a.Role.ROLE_AGENT, text),
        timestamp=datetime.fromtimestamp(summary.updated, UTC),
    )


def _message(summary: RunSummary, name: str, role: a2a.Role, text: str) -> a2a.Message:
    return a2a.Message(
        message_id=f"{summary.id}-{name}",
        task_id=summary.id,
        context_id=summary.a2a_context,
        role=role,
        parts=[a2a.Part(text=text)],
    )


def _question(summary: RunSummary, gate: Gate, redactor: Redactor) -> a2a.Message:
    """What is put to the operator, such as a command or a plan, is not shown to the caller."""
    answerable = gate.open_to_agents()
    withheld = f"It waits at a {gate.kind} gate, which only its operator can decide."
    text = gate.question if answerable else withheld
    message = _message(summary, gate.id, a2a.Role.ROLE_AGENT, redactor.text(text))
    message.metadata.update({"requestId": gate.id})
    choices = list(filter(gate.open_to_agents, gate.choices))
    about = {"requestId": gate.id, "kind": gate.kind.value, "choices": choices}
    message.parts.append(new_data_part(about | {"takesAnswer": answerable and gate.takes_answer}))
    return message


def _conversation(summary: RunSummary, state: RunState, redactor: Redactor) -> Iterator[a2a.Message]:
    yield _message(summary, "goal", a2a.Role.ROLE_USER, state.goal)
    for gate, _, decision, _ in state.gates.values():
        if decision and decision.actor is Actor.AGENT:
            yield _question(summary, gate, redactor)
            answer = decision.answer or decision.choice
            yield _message(summary, f"{gate.id}-answer", a2a.Role.ROLE_USER, answer)


def _artifacts(folder: str, manifest: Manifest) -> Iterator[a2a.Artifact]:
    room = ARTIFACT_BYTES
    for file in manifest.deliverables:
        if file.size > room:
            part = _left_out(file, f"a task carries at most {ARTIFACT_BYTES // limits.MB} MB")
        else:
            room -= file.size
            part = _content(folder, file)
        yield a2a.Artifact(
            artifact_id=file.path, name=file.path, parts=[part], metadata={"sha256": file.sha256}
        )


def _content(folder: str, file: HashedFile) -> a2a.Part:
    """Only the bytes that the manifest vouches for go out, whatever now lies at that path."""
    data = b""
    with suppress(OSError, InvalidInput), open_regular(f"{folder}/{file.path}") as opened:
        data = opened.read(file.size)
    if hashlib.sha256(data).hexdigest() != file.sha256:
        return _left_out(file, "it has changed since the run ended")
    name = file.path.rpartition("/")[2]
    kind = "text/markdown" if name.endswith(".md") else mimetypes.guess_type(name)[0]
    try:
        return a2a.Part(text=data.decode(), filename=name, media_type=kind or "text/plain")
    except UnicodeDecodeError:
        return a2a.Part(raw=data, filename=name, media_type=kind or "application/octet-stream")


def _left_out(file: HashedFile, why: str) -> a2a.Part:
    return a2a.Part(text=f"{file.path} is left out: {why}. Ask the operator for it.")
