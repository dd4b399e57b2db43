import itertools

import pytest

from squad_core import projects
from tests.repositories import repository


class Copy:
    def __init__(self, source, run, data, at, history):
        self.source, self.run, self.folder = source, str(run), run / "project"
        self.project = projects.copy_project(source, self.run, data, at, history=history)
        self.tree = projects.Tree(self.run)
        self.tree.set(self.project.base)

    def changes(self):
        return dict(projects.changed_paths(self.run, self.project.base, self.tree.snapshot()))

    def patch(self):
        to = self.folder.parent / "changes.patch"
        projects.write_patch(self.run, self.project.base, self.tree.snapshot(), str(to))
        return to

    def apply(self, branch=""):
        return projects.apply_patch(self.project, self.patch(), branch)


@pytest.fixture
def source(tmp_path):
    return repository(tmp_path / "source", {"a.txt": "one\n", "src/b.py": "b = 1\n", ".gitignore": "*.log\n"})


@pytest.fixture
def copy_of(tmp_path):
    numbers = itertools.count(1)

    def copy(source, at="", data=tmp_path / "data", history=1000):
        return Copy(source, data / "runs" / str(next(numbers)), data, at, history)

    return copy
