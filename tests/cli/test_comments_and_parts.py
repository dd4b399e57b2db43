"""Comments, a revision's diff and a partial apply, on the command line."""

import sys

import pytest

from tests.repositories import contents, git, repository
from tests.runs import blueprint, step

_WORK = (
    "import os, pathlib\n"
    "brief = pathlib.Path('TASK.md').read_text()\n"
    "project = pathlib.Path(os.environ['AGENT_SQUAD_PROJECT'])\n"
    "(project / 'a.py').write_text('two\\n' if 'a.py:1**' in brief and '改成：two' in brief else 'one\\n')\n"
    "(project / 'b.py').write_text('b\\n')\n"
    "print('Counted.')"
)


@pytest.fixture
def worked(started, tmp_path):
    repo = repository(tmp_path / "repo", {"a.py": "zero\n"})
    role = {"key": "worker", "backend": "command", "command": [sys.executable, "-c", _WORK]}
    return repo, started(blueprint([step("a")], role), "--project", repo)


@pytest.mark.parametrize("comment", ["a.py:1: 改成：two", "a.py：1：改成：two", "a.py:1 改成：two"])
def test_a_comment_is_revised_and_the_result_applied_in_two_parts(cli, worked, comment):
    repo, run = worked
    revision = cli("runs", "revise", run, "--comment", comment, "--json").json["id"]
    since = cli("runs", "diff", revision, "--revision").out
    assert "-one\n+two" in since and "b.py" not in since
    part = cli("runs", "apply", revision, "--only", "a.py")
    assert (part.code, contents(repo)) == (0, {"a.py": b"two\n"})
    assert "checks ran on the whole change" in part.err
    assert cli("runs", "apply", revision, "--branch", "all", "--message", "Count").code == 0
    assert git(repo, "log", "-1", "--format=%s", "all") == "Count\n"
    rest = cli("runs", "apply", revision, "--json")
    assert (rest.json, rest.err) == ({"applied": ["b.py"]}, "")


def test_what_cannot_be_meant_is_refused(cli, worked):
    repo, run = worked
    for arguments, words in [
        (("revise", run), "empty"),
        (("revise", run, "--comment", "Why?"), "PATH:LINE: TEXT"),
        (("revise", run, "--comment", "a.py:1"), "needs a text"),
        (("diff", run, "--revision"), "revises no other run"),
        (("apply", run, "--only", ""), "is empty"),
        (("apply", run, "--leave-out", "c.py"), "changed nothing at"),
        (("apply", run, "--branch", "b", "--message", ""), "--message is empty"),
    ]:
        result = cli("runs", *arguments)
        assert result.code == 2 and words in result.err
    assert contents(repo) == {"a.py": b"zero\n"}
