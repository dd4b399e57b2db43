"""The files that a workflow leaves among the deliverables."""

import posixpath

from squad_core.backends.contract import Assignment
from squad_core.backends.folder import inside, write
from squad_core.model.errors import InvalidInput
from squad_core.workspace.deliveries import is_reserved


def artifact_path(name: str) -> str:
    path = posixpath.normpath(name.strip())
    top = path.partition("/")[0]
    if top in ("", ".", "..") or name.rstrip().endswith("/") or not path.isprintable():
        raise InvalidInput(
            f"{name[:200]!r} is no path of a file inside the step's folder. Give a relative one."
        )
    if is_reserved(top):
        raise InvalidInput(f"{top!r} has a meaning of its own in a step's folder. Choose another name.")
    return path


def write_artifact(assignment: Assignment, name: str, content: str) -> str:
    path = artifact_path(name)
    write(inside(assignment.folder, path), content.encode())
    return path
