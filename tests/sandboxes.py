"""Fixtures for a machine with a sandbox, and for one without."""

import os
import shutil

import pytest

from squad_core.processes import sandbox


@pytest.fixture
async def confined():
    if problem := await sandbox.problem():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(problem)


@pytest.fixture
def break_sandbox(tmp_path, monkeypatch):
    """Puts first on PATH a bubblewrap that fails as it does without user namespaces."""

    def break_sandbox():
        program = tmp_path / "broken" / "bwrap"
        program.parent.mkdir()
        program.write_text("#!/bin/sh\necho 'bwrap: No permissions to create a namespace' >&2; exit 1\n")
        program.chmod(0o755)
        monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
        monkeypatch.setattr(sandbox, "_found", None)

    return break_sandbox


def forbid_nesting(program):
    """Writes a bubblewrap that works, except inside itself, as on Ubuntu 25.04."""
    real = os.path.realpath(shutil.which("bwrap"))
    refuse = "echo 'bwrap: No permissions to create a new namespace' >&2; exit 1"
    program.unlink(missing_ok=True)
    program.write_text(f'#!/bin/sh\n[ -z "$INSIDE" ] || {{ {refuse}; }}\nINSIDE=1 exec {real} "$@"\n')
    program.chmod(0o755)


def need(program):
    if not shutil.which(program):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed.")
