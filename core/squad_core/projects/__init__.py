"""A run's private copy of a repository, its snapshots, and the patches between them. Every function blocks."""

from squad_core.projects.applying import apply_patch, is_applied
from squad_core.projects.copies import (
    branch_off,
    check_out,
    copy_project,
    drop_left_out,
    left_out,
    overview,
    paths_in,
    put_back,
    refill,
    snapshot,
    tree_with,
)
from squad_core.projects.patches import (
    changed_paths,
    diff,
    prepare_patch,
    publish_patch,
    range_diff,
    transitions_between,
    write_patch,
)

__all__ = [
    "apply_patch",
    "branch_off",
    "changed_paths",
    "check_out",
    "copy_project",
    "diff",
    "drop_left_out",
    "is_applied",
    "left_out",
    "overview",
    "paths_in",
    "prepare_patch",
    "publish_patch",
    "put_back",
    "range_diff",
    "refill",
    "snapshot",
    "transitions_between",
    "tree_with",
    "write_patch",
]
