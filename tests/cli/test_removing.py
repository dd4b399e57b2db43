"""`runs rm` and `runs prune`."""

import os
import pty

import pytest

from tests.project_runs import ASKS, EDITS, PLAIN, project


def listed(cli):
    return [each["id"] for each in cli("runs", "list", "--json").json]


def test_rm_takes_several_runs_or_none(cli, started):
    first, second, third = (started(PLAIN) for _ in range(3))
    assert (cli("runs", "rm", first, "19990101").code, len(listed(cli))) == (2, 3)
    assert cli("runs", "rm", first, third, first, "--json").json == {"removed": [first, third]}
    assert listed(cli) == [second]


def test_prune_says_what_goes_and_what_is_spared(cli, started, tmp_path):
    plain, waiting = started(PLAIN), started(ASKS)
    patch = started(EDITS, "--project", project(tmp_path / "shop"))
    tried = cli("runs", "prune", "--dry-run").out
    assert plain in tried and patch not in tried and "Would free 1 run" in tried and "kB)" in tried
    assert "Spared: 1 run with a patch that has not been applied." in tried
    assert cli("runs", "prune", "--older-than", "1", "--dry-run", "--json").json["runs"] == []
    assert len(listed(cli)) == 3
    freed = cli("runs", "prune", "--json").json
    assert ([each["id"] for each in freed["runs"]], listed(cli)) == ([plain], [patch, waiting])
    assert freed["size"] >= freed["runs"][0]["size"] > 0
    assert "There is nothing to free." in cli("runs", "prune").out
    assert [cli("runs", "prune", "--older-than", each).code for each in ("-1", "nan", "a week")] == [2, 2, 2]


@pytest.mark.parametrize(
    ("typed", "deletes"), [(b"Y\n", True), (b"\n", False), (b"yes?\n", False), (b"\x04", False)]
)
def test_on_a_terminal_prune_asks_first(cli, started, spawn, typed, deletes):
    run = started(PLAIN)
    keyboard, terminal = pty.openpty()
    child = spawn("runs", "prune", stdin=terminal)
    assert child.stderr.read(len("Delete 1 run")) == "Delete 1 run"
    os.write(keyboard, typed)
    assert (child.wait(), listed(cli)) == ((0, []) if deletes else (1, [run]))
    os.close(keyboard)
    os.close(terminal)
