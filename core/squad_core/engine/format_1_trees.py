"""Migrates a run of format 1, whose steps and checks all shared the run's own tree. Every function blocks."""

from squad_core import projects
from squad_core.engine.step_trees import StepTree, kept_as_patch
from squad_core.files.paths import covered
from squad_core.model.entries import SetAside
from squad_core.model.state import RunState
from squad_core.projects import Tree
from squad_core.projects.merging import tree_with


def stood_still(state: RunState) -> bool:
    """Whether no step or check has used the tree since the last snapshot."""
    users = [
        row
        for row in state.steps.all()
        if row.attempt and (state.writes_project(row) or row.traits.runs_checks)
    ]
    last = max(users, key=lambda row: row.started_seq, default=None)
    delivered = last and (delivery := last.delivery(last.attempt)) and delivery.snapshot
    return last is None or (bool(delivered) and not any(row.under_way for row in users))


def split_shared_tree(run_path: str, state: RunState) -> list[SetAside]:
    """Each step that is under way gets its share of what the run's tree holds."""
    tree, snapshot, aside = Tree(run_path), state.snapshot, []
    if not stood_still(state):
        tree.refill()
        changes = projects.transitions_between(run_path, snapshot, now := tree.snapshot())
        for row in state.steps.all():
            if state.writes_project(row) and not row.fresh:
                own = [each for each in changes if covered(each.path, row.spec.writes or ("**",))]
                changes = [each for each in changes if each not in own]
                StepTree(run_path, row).save(snapshot, saved := tree_with(run_path, snapshot, own))
                # As for any tree that is given up. The patch goes once the step takes up its work.
                kept_as_patch(run_path, row.folder, snapshot, saved)
        aside += kept_as_patch(run_path, "unfinished", snapshot, tree_with(run_path, snapshot, changes))
        tree.move(now, snapshot)
    tree.mark(snapshot)
    return aside
