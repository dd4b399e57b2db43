"""Where runs are in a data directory, and how they are named."""

import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

from squad_core.config.location import is_read_only, require_writable
from squad_core.locales import phrase
from squad_core.model.errors import InvalidInput, NotFound


class Directory:
    """The folders in which a data directory keeps its runs."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.runs = f"{root}/runs"
        self.live = f"{root}/live"
        """A file for each run that has an owner. Every change touches it, so one watcher sees all runs."""
        self.waits = f"{root}/waits"
        """A file for each run that a timer or another run can wake."""
        if not is_read_only(root):
            for path in (self.runs, self.live, self.waits):
                os.makedirs(path, 0o700, exist_ok=True)

    def path(self, run_id: str) -> str:
        return f"{self.runs}/{run_id}"

    def run_ids(self) -> list[str]:
        """The ids of all runs, newest first."""
        names = os.listdir(self.runs) if os.path.lexists(self.runs) else []
        return sorted((name for name in names if not name.startswith(".")), reverse=True)

    def new_run(self, now: float) -> str:
        """Makes a run's folder. Its id is its start time in UTC, so ids sort by it."""
        require_writable(self.root)
        moment = datetime.fromtimestamp(now, UTC)
        while True:
            run_id = moment.strftime("%Y%m%d-%H%M%S-%f")
            try:
                os.mkdir(self.path(run_id), 0o700)
            except FileExistsError:
                moment += timedelta(microseconds=1)
            else:
                return run_id

    def resolve(self, prefix: str) -> str:
        prefix = prefix.strip()
        if not prefix:
            raise InvalidInput(
                phrase("Give a run's id, or the start of one. `agent-squad runs list` shows them.")
            )
        if "/" not in prefix and prefix[0] != "." and os.path.isdir(self.path(prefix)):
            return prefix
        found = [run_id for run_id in self.run_ids() if run_id.startswith(prefix)]
        if not found:
            raise NotFound(
                phrase(
                    "No run in {root} starts with {prefix!r}. `agent-squad runs list` shows them.",
                    root=self.root,
                    prefix=prefix,
                )
            )
        if len(found) > 1:
            some = ", ".join(found[:3]) + (", …" if len(found) > 3 else "")
            raise InvalidInput(
                phrase(
                    "{count} runs start with {prefix!r} ({some}). Give more of the id.",
                    count=len(found),
                    prefix=prefix,
                    some=some,
                )
            )
        return found[0]


def sign_of(run_path: str) -> str:
    """The run's file in `Directory.live`."""
    runs, run_id = os.path.split(run_path)
    return f"{os.path.dirname(runs)}/live/{run_id}"
