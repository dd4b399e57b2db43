"""Finds what the operator changed by hand while a run stood: a step's files, and the project's copy."""

import os
from collections.abc import Iterator

from squad_core.files.user_files import shown
from squad_core.model.entries import Edit, OutputEdited, ProjectEdited
from squad_core.model.errors import InvalidInput
from squad_core.model.outcomes import Delivery
from squad_core.model.rows import StepRow
from squad_core.model.state import RunState
from squad_core.storage.attempts import attempt_folder
from squad_core.storage.deliveries import OUTPUT, read_made_files, read_output
from squad_core.topologies.graph import topology_of

"""Any other step's output was a decision, which has been acted on."""


def find(run_path: str, state: RunState) -> tuple[Edit, ...]:
    """It reads every delivered file, and so blocks."""
    return (*of_steps(run_path, state), *filter(None, [of_project(run_path, state)]))


def of_steps(run_path: str, state: RunState) -> Iterator[OutputEdited]:
    for row in state.steps.all():
        for attempt, delivery in row.deliveries if row.traits.authors else ():
            folder = attempt_folder(run_path, row, attempt)
            moved_on = attempt < row.attempt and folder == f"{run_path}/{row.folder}"
            if not moved_on and (edit := _of_attempt(folder, row, attempt, delivery)):
                _require_usable(state, row, edit, delivery)
                yield edit


def of_project(run_path: str, state: RunState) -> ProjectEdited | None:
    """While a step is writing there, or was cut off at it, nothing tells its changes from the operator's."""
    if not state.copy_seen or any(state.works_in_copy(state.steps[step]) for step in state.steps.running):
        return None
    from squad_core import projects

    projects.refill(run_path)
    now = projects.snapshot(run_path)
    changes = projects.transitions_between(run_path, state.copy_seen, now) if now != state.copy_seen else []
    if not changes or (edited := projects.tree_with(run_path, state.snapshot, changes)) == state.snapshot:
        return None
    paths = tuple(each.path for each in projects.changed_paths(run_path, state.snapshot, edited))
    return ProjectEdited(before=state.snapshot, snapshot=edited, seen=now, paths=paths)


def _of_attempt(folder: str, row: StepRow, attempt: int, delivery: Delivery) -> OutputEdited | None:
    """An output that is missing or blank was lost to a power cut, and is written again from the journal."""
    output, output_file = read_output(f"{folder}/{OUTPUT}")
    if not os.path.isdir(folder) or (delivery.output.strip("\0") and not output.strip("\0")):
        return None
    same = (
        output_file == delivery.output_file
        if output_file and delivery.output_file
        else output == delivery.output
    )
    before = {each.path: each.sha256 for each in delivery.files}
    # New files are left out: editors leave backups and swap files.
    files = tuple(read_made_files(folder, before.keys())) if before else ()
    now = {each.path: each.sha256 for each in files}
    paths = (*[OUTPUT] * (not same), *(path for path in before if now.get(path) != before[path]))
    if not paths:
        return None
    return OutputEdited(
        step=row.id, attempt=attempt, output=output, output_file=output_file, files=files, paths=paths
    )


def _require_usable(state: RunState, row: StepRow, edit: OutputEdited, delivery: Delivery) -> None:
    edited = delivery.but(output=edit.output, output_file=edit.output_file)
    try:
        topology_of(state.options).vet(state, row.but(deliveries=((edit.attempt, edited),)))
    except InvalidInput as error:
        raise InvalidInput(
            f"Your edit of {shown(f'{row.folder}/{OUTPUT}')} cannot be used. {error}"
        ) from None
