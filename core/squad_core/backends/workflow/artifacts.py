"""The files that a workflow leaves among the deliverables."""

import posixpath

from squad_core.backends.contract import Assignment
from squad_core.files.paths import inside, write
from squad_core.model.errors import InvalidInput
from squad_core.storage.deliveries import is_reserved

_PATH_BYTES = 200
"""A name has 255, and a draft's is longer than its file's."""


def artifact_path(name: str) -> str:
    path = posixpath.normpath(name.strip())
    top = path.partition("/")[0]
    if top in ("", ".", "..") or name.rstrip().endswith("/") or not path.isprintable():
        raise InvalidInput(
            f"{name[:200]!r} is no path of a file inside the step's folder. Give a relative one."
        )
    if len(path.encode()) > _PATH_BYTES:
        raise InvalidInput(f"{path[:40]!r}… is over {_PATH_BYTES} bytes long. Give a shorter path.")
    if is_reserved(top):
        raise InvalidInput(f"{top!r} has a meaning of its own in a step's folder. Choose another name.")
    return path


def write_artifact(assignment: Assignment, name: str, content: str) -> str:
    path = artifact_path(name)
    try:
        write(inside(assignment.folder, path), content.encode())
    except (FileExistsError, IsADirectoryError, NotADirectoryError) as error:
        raise InvalidInput(f"{path!r} would make a file and a folder of one name. Choose another.") from error
    return path
