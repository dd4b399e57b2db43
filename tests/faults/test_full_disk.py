"""A disk that fills pauses the run, and a resume repeats nothing."""

import errno
import os
import shutil
from pathlib import Path

import pytest

from squad_core import Squad
from squad_core.backends.tools import write_tools
from tests.backends.agent.agents import begin, job, resume
from tests.quality.test_loop import AGENT, writes
from tests.repositories import repository
from tests.runs import attempts, blueprint, folder, run, step


async def test_during_a_tools_write(data, model, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    model([writes("report.txt", "All of it."), "Done."])
    with monkeypatch.context() as patch:
        patch.setattr(write_tools, "write", full)
        paused = await begin(data, job({}))
    assert paused.status == "paused" and "disk is full" in paused.reason
    done = await resume(data, paused.id)
    assert (done.status, (folder(done, "a") / "report.txt").read_text()) == ("completed", "All of it.")


@pytest.mark.parametrize("failing", ["write-tree", "--full-index"], ids=["a snapshot", "the patch"])
async def test_during_git(data, tmp_path, monkeypatch, failing):
    (shim := tmp_path / "bin" / "git").parent.mkdir()
    full, starts = tmp_path / "full", []
    shim.write_text(
        f'#!/bin/sh\ncase "$*" in *{failing}*) [ -e {full} ] && echo "No space left on device" >&2 && exit 128;; esac\n'
        f'exec {shutil.which("git")} "$@"\n'
    )
    shim.chmod(0o755)
    monkeypatch.setenv("PATH", f"{shim.parent}{os.pathsep}{os.environ['PATH']}")

    async def work(assignment):
        starts.append(assignment.attempt)
        (assignment.project_copy / "a.txt").write_text("two\n")
        full.touch()
        return "Changed."

    async with Squad(data) as squad:
        squad.add_role(AGENT, work)
        paused = await run(
            squad, blueprint([step("a")]), project=repository(tmp_path / "repo", {"a.txt": "one\n"})
        )
        assert paused.status == "paused" and "disk is full" in paused.reason
        full.unlink()
        await squad.resume(paused.id)
        done = await squad.wait(paused.id)
    assert (done.status, starts, attempts(done)) == ("completed", [1], {"a": 1})
    assert "+two" in Path(done.patch).read_text()
