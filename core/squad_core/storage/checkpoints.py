"""What a backend keeps to go on after a gate or a crash, outside the folder that its step can write."""

import os
from collections.abc import Iterable
from pathlib import Path

from squad_core.files.disk import replace, sync_file

CARRIED_ON = b'{"kind":"carried_on"}'
"""The line after which a new attempt goes on from an earlier one's lines."""
_CARRIED_OVER = b'{"kind":"carried_on","new_run":true}'


class Checkpoint:
    """The lines that a backend appends during one attempt, to go on from after a gate or a crash."""

    def __init__(self, run_path: str, step_number: int | str, attempt: int) -> None:
        self._stem = f"{run_path}/checkpoints/{step_number}"
        self._path = f"{self._stem}.{attempt}.jsonl"

    @classmethod
    def of_revised(cls, run_path: str) -> "Checkpoint":
        """A revision's copy of the last checkpoint of the step that it revises."""
        return cls(run_path, "revised", 0)

    def exists(self) -> bool:
        return os.path.exists(self._path)

    def load(self) -> list[bytes]:
        """The whole lines. A torn last one is cut off."""
        if not self.exists():
            return []
        *lines, torn = Path(self._path).read_bytes().split(b"\n")
        if torn:
            os.truncate(self._path, os.path.getsize(self._path) - len(torn))
        return lines

    def append(self, line: bytes, sync: bool = False) -> None:
        """Adds a line. Sync before acting on a person's approval, so that not even a power cut hides that it was used."""
        os.makedirs(os.path.dirname(self._path), exist_ok=True)
        with open(self._path, "ab") as file:
            file.write(line + b"\n")
        if sync:
            self.sync()

    def replace(self, lines: Iterable[bytes]) -> None:
        """Takes over the lines of a start that ran on another machine."""
        os.makedirs(os.path.dirname(self._path), exist_ok=True)
        replace(self._path, b"".join(line + b"\n" for line in lines), sync=True)

    def carry_on(self, earlier: "Checkpoint", new_run: bool = False) -> None:
        self.replace([*earlier.load(), _CARRIED_OVER if new_run else CARRIED_ON])

    def restart(self, line: bytes) -> None:
        """Drops all earlier lines at once, for a backend whose each state stands alone."""
        os.makedirs(os.path.dirname(self._path), exist_ok=True)
        replace(self._path, line + b"\n", sync=True)

    def sync(self) -> None:
        if self.exists():
            sync_file(self._path)
            sync_file(os.path.dirname(self._path))

    def had_processes(self) -> bool:
        return os.path.exists(f"{self._stem}.lock")

    def process_lock(self) -> Path:
        """The file that is locked while any process of this step lives, whichever attempt or engine started it."""
        os.makedirs(os.path.dirname(self._path), exist_ok=True)
        return Path(f"{self._stem}.lock")
