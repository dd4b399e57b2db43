"""The title that the operator gave a run. It is outside the journal, so an ended run's manifest still holds."""

import os

from squad_core.files import disk

_TITLE = "title.txt"
_MOST_BYTES = 4096


def read_title(run_path: str) -> str:
    try:
        with open(f"{run_path}/{_TITLE}", "rb", buffering=0) as file:
            return file.read(_MOST_BYTES).decode("utf-8-sig", "replace").strip()
    except OSError:
        return ""


def write_title(run_path: str, title: str) -> None:
    disk.replace(f"{run_path}/{_TITLE}", f"{title}\n".encode(), sync=True)
    # No journal changes, so this is how the watchers of the data directory hear of it.
    os.utime(run_path)
