"""A run's snapshots of a repository, the trees that steps work in, and patches. Every function blocks."""

from squad_core.projects.applying import apply_patch, is_applied
from squad_core.projects.copies import branch_off, copy_project, overview, paths_in
from squad_core.projects.merging import conflicts_left, keep_side, merge
from squad_core.projects.patches import (
    changed_paths,
    diff,
    prepare_patch,
    publish_patch,
    range_diff,
    transitions_between,
    write_patch,
)
from squad_core.projects.trees import Tree, check_out

__all__ = [
    "Tree",
    "apply_patch",
    "branch_off",
    "changed_paths",
    "check_out",
    "conflicts_left",
    "copy_project",
    "diff",
    "is_applied",
    "keep_side",
    "merge",
    "overview",
    "paths_in",
    "prepare_patch",
    "publish_patch",
    "range_diff",
    "transitions_between",
    "write_patch",
]
