"""Small real repositories and folders. By default, one with a bug and a test that shows it."""

import os
import subprocess

BUGGY = "def add(a, b):\n    return a - b\n\n\ndef one():\n    return 1\n"
FIXED = BUGGY.replace("a - b", "a + b")
TESTS = (
    "from calc import add, one\n\n\ndef test_add():\n    assert add(2, 3) == 5\n\n\n"
    "def test_one():\n    assert one() == 1\n"
)


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@localhost", "-c", "protocol.file.allow=always"]
    clean = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_OPTIONAL_LOCKS": "0"}
    command = ["git", "-C", str(folder), *identity, *map(str, arguments)]
    return subprocess.run(command, env=clean, check=True, capture_output=True, text=True).stdout


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def commit(folder, files):
    write(folder, files)
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "Work")
    return folder


def repository(folder, files=None, *options):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-b", "main", *options)
    return commit(folder, {"calc.py": BUGGY, "test_calc.py": TESTS} if files is None else files)


def contents(folder, with_git=False):
    """Each file's bytes, and each link's target."""
    return {
        str(path.relative_to(folder)): os.readlink(path) if path.is_symlink() else path.read_bytes()
        for path in folder.rglob("*")
        if (path.is_symlink() or path.is_file())
        and (with_git or ".git" not in path.relative_to(folder).parts)
    }
