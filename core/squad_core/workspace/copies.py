"""Copies of a run's files: for a fork, for a revision, and for the operator to take away."""

import filecmp
import os
import shutil
import warnings
from io import FileIO
from pathlib import Path

from squad_core.model.errors import InvalidInput, Refused
from squad_core.model.reports import Manifest
from squad_core.model.state import RunState
from squad_core.workspace.attempts import attempt_folder, kept_folder
from squad_core.workspace.deliveries import OUTPUT, hash_file
from squad_core.workspace.disk import open_regular, write_all
from squad_core.workspace.manifest import MANIFEST, shipped


def copy_context(source: str, target: str) -> None:
    _copy_tree(f"{source}/context", f"{target}/context")


def copy_finished_attempts(source: str, present: RunState, target: str, past: RunState) -> None:
    """A finished attempt's files never change, so those that the original has now are those it had then."""
    for row in past.steps.all():
        for attempt, _ in row.deliveries:
            place = f"{target}/{row.folder}" if attempt == row.attempt else kept_folder(target, row, attempt)
            _copy_tree(attempt_folder(source, present.steps[row.id], attempt), place)


def export(run_path: str, state: RunState, manifest: Manifest, to: Path) -> list[Path]:
    """output.md, the manifest, and each step's files under files/<step>/. It overwrites nothing that differs."""
    folders = {attempt_folder(run_path, row, attempt): row.id for row, attempt in shipped(state)}
    places = {Path(run_path, MANIFEST): to / MANIFEST}
    for file in manifest.deliverables:
        source = Path(run_path, file.path)
        folder = next((each for each in source.parents if str(each) in folders), None)
        places[source] = (
            to / "files" / folders[str(folder)] / source.relative_to(folder) if folder else to / file.path
        )
    if not manifest.deliverables:
        raise Refused(f"Run {state.id} is {state.status}, and has no {OUTPUT} or other file to export.")
    for source, place in places.items():
        if source.is_symlink() or not source.is_file():
            raise Refused(f"{source} is missing. `agent-squad runs verify` lists what has changed.")
        if os.path.lexists(place) and not (place.is_file() and filecmp.cmp(source, place, shallow=False)):
            raise InvalidInput(f"{place} exists and differs, so nothing was exported. Name another folder.")
    try:
        for source, place in places.items():
            if not place.exists():
                place.parent.mkdir(parents=True, exist_ok=True)
                with open_regular(source) as original, place.open("xb") as copy:
                    shutil.copyfileobj(original, copy)
    except OSError as error:
        raise InvalidInput(f"Cannot export to {to}: {error.strerror}. Name another folder.") from None
    if edited := [
        each.path for each in manifest.deliverables if hash_file(f"{run_path}/{each.path}") != each.sha256
    ]:
        warnings.warn(
            f"Changed since the run ended, and exported as it is now: {', '.join(edited)}", stacklevel=1
        )
    return list(places.values())


def _copy_tree(source: str, target: str) -> None:
    """Folders and regular files alone. `shutil.copytree` takes three times as long over many small ones."""
    try:
        listing = os.scandir(source)
    except (FileNotFoundError, NotADirectoryError):
        return
    with listing:
        os.makedirs(target, exist_ok=True)
        for entry in listing:
            if entry.is_dir(follow_symlinks=False):
                _copy_tree(entry.path, f"{target}/{entry.name}")
            elif entry.is_file(follow_symlinks=False):
                _copy_file(entry.path, f"{target}/{entry.name}", entry.stat().st_mode & 0o777)


def _copy_file(source: str, target: str, mode: int) -> None:
    """Small files can be rebuilt from the journal, and syncing each would make a long run's fork slow."""
    with FileIO(source) as original:
        copy = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode)
        try:
            size = 0
            while chunk := original.read(1 << 16):
                write_all(copy, chunk)
                size += len(chunk)
            if size > 16 * 1024:
                os.fsync(copy)
        finally:
            os.close(copy)
