"""A repository with a contract, and stand-ins that are the only coding CLIs on PATH."""

import fcntl
import json
import os
import shutil
import sys
from pathlib import Path

from tests.repositories import BUGGY, commit, git, repository

PROGRAMS = {
    "codex": "codex",
    "pi": "pi",
    "cursor": "cursor-agent",
    "antigravity": "agy",
    "claude-code": "claude",
}


def candidate(adapter, deed, more="", table="[[roles.implementation]]"):
    return f'{table}\nadapter = "{adapter}"\nmodel = "{deed}"\n{more}\n'


def contract(*parts):
    return '# Terms\n\n```toml\nfallback_to_host = "never"\n' + "\n".join(parts) + "\n```\n"


class Yard:
    def __init__(self, folder, monkeypatch):
        self.root = repository(folder / "repository", {"calc.py": BUGGY, "old.py": "old = 1\n"})
        self.bin, self.notes = folder / "bin", folder / "notes"
        self.bin.mkdir()
        self.notes.mkdir()
        source = Path(__file__).with_name("stand_in.py").read_text()
        for name in PROGRAMS.values():
            (self.bin / name).write_text(f"#!{sys.executable} -IS\n{source}")
            (self.bin / name).chmod(0o755)
        for name in ("git", "bwrap", "make"):
            if found := shutil.which(name):
                (self.bin / name).symlink_to(found)
        monkeypatch.setenv("PATH", str(self.bin))
        monkeypatch.chdir(self.root)

    def agree(self, *parts):
        commit(self.root, {"AGENT-EXECUTION.md": contract(*parts)})

    async def apply(self, squad, allow=("calc.py",), **options):
        return await (await squad.repository().controller("Fix add.", allow=allow, **options)).run()

    @property
    def starts(self):
        file = self.notes / "starts"
        return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []

    @property
    def untouched(self):
        return (self.root / "calc.py").read_text() == BUGGY and not git(self.root, "status", "--porcelain")

    def hanging(self):
        return (self.notes / "hanging").exists()

    def all_gone(self):
        with open(self.notes / "alive") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
        return True

    def install_hook(self, data):
        hook = self.root / ".git/hooks/pre-commit"
        hook.parent.mkdir(exist_ok=True)
        hook.write_text(f"#!/bin/sh\nexec {sys.executable} -m squad_tui exec admit --data {data}\n")
        os.chmod(hook, 0o755)
