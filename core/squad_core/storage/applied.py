"""The record of where and when a run's patch was applied. It is cheap to read: it loads neither git nor pydantic."""

import json
import os
from contextlib import suppress
from typing import NamedTuple

from squad_core.files import disk

APPLIED = "applied"
"""A folder in the run's, with one numbered file for each application."""


class Application(NamedTuple):
    """One time that a run's changes, or some of them, were put into the operator's project."""

    ts: float
    project: str
    branch: str
    """Empty for the work tree."""
    paths: list[str]
    whole: bool
    """Whether nothing was left to apply afterwards."""


def is_applied(run_path: str) -> bool:
    """Whether the whole patch has been applied, at once or in parts."""
    return any(each.whole for each in applications(run_path))


def applications(run_path: str) -> list[Application]:
    """Oldest first. A damaged record is passed over, so its patch counts as not applied."""
    return list(_records(run_path).values())


def applied_parts(run_path: str) -> list[str]:
    """The patches that `record` kept, newest first."""
    return _files(run_path, ".patch")[::-1]


def record(run_path: str, application: Application, part: bytes = b"") -> None:
    """`part` is the patch of all that the project has of the run by now, where that is not the whole."""
    os.makedirs(f"{run_path}/{APPLIED}", 0o700, exist_ok=True)
    stem = f"{run_path}/{APPLIED}/{len(_files(run_path, '.json')) + 1:04}"
    if part:
        disk.replace(f"{stem}.patch", part, sync=True)
    disk.replace(f"{stem}.json", json.dumps(application._asdict()).encode(), sync=True)
    # Watchers see a run's folder, but not what is in it.
    os.utime(run_path)
    # No journal changes, so this is how the watchers of the data directory hear of it.
    os.utime(run_path)


def forget(run_path: str) -> None:
    """For a run that goes on: what was applied is no longer its whole patch. Its parts are still known."""
    for name, each in _records(run_path).items():
        disk.replace(name, json.dumps(each._replace(whole=False)._asdict()).encode(), sync=True)


def _records(run_path: str) -> dict[str, Application]:
    found = {}
    for name in _files(run_path, ".json"):
        with suppress(OSError, ValueError, TypeError), open(name, "rb") as file:
            found[name] = Application(**json.load(file))
    return found


def _files(run_path: str, suffix: str) -> list[str]:
    try:
        names = os.listdir(f"{run_path}/{APPLIED}")
    except OSError:
        return []
    return [f"{run_path}/{APPLIED}/{name}" for name in sorted(names) if name.endswith(suffix)]
