"""A repository that a run works on, in a private copy."""

import hashlib
from pathlib import Path

from squad_core.model.contract import Contract

COPY = "project"
"""The copy's folder in the run's."""
PATCH = "changes.patch"


class Project(Contract):
    path: str
    """The operator's own tree, which only `runs apply` changes."""
    base: str
    """The snapshot of the copy as it was made."""
    branch: str = ""
    """The one that the operator's tree was on, if any."""
    start: str = ""
    """Where this run took over, if an earlier run had changed it."""
    withheld: tuple[str, ...] = ()
    """The files that git does not track and that hold secrets. The copy lacks them."""

    @property
    def notices(self) -> list[str]:
        return [
            f"The project's {path} was withheld: it may hold secrets, and git does not track it."
            " To include it, add it to git or name it as a material."
            for path in self.withheld
        ]


def store_folder(data: Path, project_path: str) -> Path:
    """Where the data directory keeps what all runs on this project share."""
    return data / "projects" / hashlib.sha256(project_path.encode(errors="surrogateescape")).hexdigest()[:16]
