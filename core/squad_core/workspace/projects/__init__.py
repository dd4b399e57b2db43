"""A run's private copy of a repository, its snapshots, and the patches between them. Every function blocks."""

from squad_core.workspace.projects.applying import apply_patch, is_applied
from squad_core.workspace.projects.copies import branch_off, copy_project, overview, snapshot
from squad_core.workspace.projects.patches import (
    Change,
    ChangeKind,
    changed_paths,
    diff,
    range_diff,
    write_patch,
)
from squad_core.workspace.projects.restoring import put_back, refill

__all__ = [
    "Change",
    "ChangeKind",
    "apply_patch",
    "branch_off",
    "changed_paths",
    "copy_project",
    "diff",
    "is_applied",
    "overview",
    "put_back",
    "range_diff",
    "refill",
    "snapshot",
    "write_patch",
]
