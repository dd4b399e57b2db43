"""A small real repository with a bug, for runs that have a project."""

import subprocess

BUGGY = "def add(a, b):\n    return a - b\n\n\ndef one():\n    return 1\n"
FIXED = BUGGY.replace("a - b", "a + b")
TESTS = (
    "from calc import add, one\n\n\ndef test_add():\n    assert add(2, 3) == 5\n\n\n"
    "def test_one():\n    assert one() == 1\n"
)


def git(repository, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    return subprocess.run(
        ["git", *identity, *arguments], cwd=repository, check=True, capture_output=True, text=True
    ).stdout


def commit(repository, files):
    for name, text in files.items():
        (repository / name).write_text(text)
    git(repository, "add", "-A")
    git(repository, "commit", "-m", "Change")


def repository(path, files=None):
    path.mkdir()
    git(path, "init", "-b", "main")
    commit(path, {"calc.py": BUGGY, "test_calc.py": TESTS} if files is None else files)
    return path
