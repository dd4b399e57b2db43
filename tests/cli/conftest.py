import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import pytest

from squad_tui.cli import main

COMMAND = [sys.executable, "-m", "squad_tui"]


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Runs a command in this process, with `typed` as its input."""

    def call(*arguments, typed=""):
        (tmp_path / "typed").write_text(typed)
        with (tmp_path / "typed").open() as file:
            monkeypatch.setattr(sys, "stdin", file)
            code = main([str(each) for each in arguments])
        return Result(code, *capsys.readouterr())

    return call


@pytest.fixture
def save(tmp_path):
    def write(content):
        path = tmp_path / "definition.json"
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    return write


@pytest.fixture
def job(cli, save):
    """Registers a blueprint, and gives the arguments that run it."""

    def register(plan):
        added = cli("blueprint", "add", save(plan))
        assert added.code == 0, added.err
        return "run", "Do the job", "--task-key", plan["key"]

    return register


@pytest.fixture
def started(cli, job):
    """Runs a blueprint until it waits or ends, and gives the run's id."""
    return lambda plan, *more: cli(*job(plan), *more, "--json").json["id"]


@pytest.fixture
def spawn():
    """Starts a real process."""
    children = []

    def start(*arguments, env=None, **streams):
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        children.append(
            subprocess.Popen(
                [*COMMAND, *arguments], env=os.environ | (env or {}), encoding="utf-8", **streams
            )
        )
        return children[-1]

    yield start
    for child in children:
        child.kill()
        child.wait()


class Tally:
    """A `command` role that notes each step that it starts. Steps named "slow" last until `release`."""

    def __init__(self, folder: Path):
        self._starts, self._released = folder / "starts", folder / "released"
        script = (
            'echo "$AGENT_SQUAD_STEP" >> "$0";'
            ' while [ "$AGENT_SQUAD_STEP" = slow ] && [ ! -e "$1" ]; do sleep 0.01; done; echo done'
        )
        command = ["sh", "-c", script, str(self._starts), str(self._released)]
        self.role = {"key": "worker", "backend": "command", "command": command}

    @property
    def starts(self):
        return self._starts.read_text().split() if self._starts.exists() else []

    def wait_for(self, step):
        deadline = time.monotonic() + 30
        while step not in self.starts:
            assert time.monotonic() < deadline, f"{step} never started"
            time.sleep(0.01)

    def release(self):
        self._released.touch()


@pytest.fixture
def tally(tmp_path):
    return Tally(tmp_path)
