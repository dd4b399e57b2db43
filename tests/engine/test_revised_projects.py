"""Applying a revision, whichever of the runs before it was applied."""

import pytest

from squad_core.model.errors import Refused
from squad_core.storage.applied import is_applied
from tests.repositories import commit, contents, git, repository
from tests.runs import blueprint, run, step

VERSIONS = [
    {"a.txt": b"1\n", "first.txt": b"x\n"},
    {"a.txt": b"2\n", "second.txt": b"y\n"},
    {"a.txt": b"0\n"},
]
"""The last is the project as it began."""


@pytest.fixture
async def chain(squad, tmp_path):
    versions = iter(VERSIONS)

    async def work(assignment):
        for file in assignment.project_copy.glob("*.txt"):
            file.unlink()
        for name, text in next(versions).items():
            (assignment.project_copy / name).write_bytes(text)
        return "Done."

    squad.add_role({"key": "worker"}, work)
    repo = repository(tmp_path / "repo", VERSIONS[-1])
    runs = [(await run(squad, blueprint([step("a")], {"key": "worker"}), project=repo)).id]
    for _ in VERSIONS[1:]:
        runs.append((await squad.wait(await squad.revise(runs[-1], "Again."))).id)
    return repo, runs


@pytest.mark.parametrize("order", [[1], [0, 1], [0, 1, 2], [0, 2]])
async def test_the_tree_ends_as_the_last_applied_run_left_it(squad, chain, order):
    repo, runs = chain
    for at in order:
        listed = sorted(path for path, _ in squad.project_changes(runs[at])[1])
        assert not is_applied(squad.folder(runs[at]))
        assert squad.apply(runs[at]) == listed
        assert is_applied(squad.folder(runs[at]))
        assert contents(repo) == VERSIONS[at]
        with pytest.raises(Refused, match=r"already applied|nothing to apply"):
            squad.apply(runs[at])
        assert squad.verify(runs[at]).intact


async def test_a_branch_builds_on_committed_work_whose_run_is_gone(squad, chain):
    repo, runs = chain
    squad.apply(runs[0])
    commit(repo, {})
    squad.remove(runs[0])
    squad.apply(runs[1], "revised")
    git(repo, "checkout", "revised")
    assert contents(repo) == VERSIONS[1]
