"""Small real repositories and folders. By default, one with a bug and a test that shows it."""

import os
import subprocess
from pathlib import Path

from squad_core.projects.patches import file_in
from squad_core.storage.history import Reader
from tests.runs import blueprint, run, step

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


def numbered(changed=None, old=False):
    """A file of 40 lines, with some replaced by their number."""
    lines = ((changed or {}).get(number, f"{'old' if old else 'line'} {number}") for number in range(1, 41))
    return "".join(f"{line}\n" for line in lines).encode()


async def worked_on(squad, tmp_path, before, *versions):
    """A repository, and the id of a run that left it as the first version. Each revision leaves the next."""
    pending = iter(versions)

    async def work(assignment):
        for name in contents(assignment.project_copy):
            (assignment.project_copy / name).unlink()
        write(assignment.project_copy, next(pending))
        return "## Summary\n\nThe total now counts each line once."

    squad.add_role({"key": "worker"}, work)
    repo = repository(tmp_path / "repo", before)
    done = await run(squad, blueprint([step("a")], {"key": "worker"}), "Fix the sums.", project=repo)
    return repo, done.id


def stamps(folder):
    """The size and times of everything in the folder, its .git included."""
    found = ((path, path.lstat()) for path in (folder, *folder.rglob("*")))
    return {path: (each.st_size, each.st_mtime_ns, each.st_ctime_ns) for path, each in found}


def delivered(result, name):
    """A file of the project, as the run has it."""
    return file_in(result.folder, Reader(result.folder).state.snapshot, name, 1 << 20).decode()


def tree_of(run_folder):
    """The tree of the one step that has one."""
    (tree,) = Path(run_folder).glob("trees/tasks/*/project")
    return tree
