"""The `exec` commands in a real repository, with the hook installed."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from squad_tui.cli import main
from tests.backends.coding_cli.yard import candidate, contract
from tests.repositories import BUGGY, FIXED, git

TARGETS = Path(__file__).parents[3] / "examples/agent-execution/agent-execution.mk"


def refused(yard, squad):
    git(yard.root, "add", "-A")
    return squad.repository().admit().refused


def test_the_accepted_change_commits_and_not_with_one_byte_altered(yard, data, capsys):
    yard.agree(candidate("pi", "good"))
    yard.install_hook(data)
    assert (
        main(["exec", "apply", "Fix add.", "--role", "implementation", "--allow", "a", "*.py", "--json"]) == 0
    )
    report = json.loads(capsys.readouterr().out)
    assert (report["status"], len(report["attempts"])) == ("completed", 1)
    (yard.root / "calc.py").write_text(FIXED.replace("1", "2"))
    with pytest.raises(subprocess.CalledProcessError) as failed:
        git(yard.root, "commit", "-am", "Altered")
    assert "no signed snapshot" in failed.value.stderr and "calc.py" in failed.value.stderr
    assert str(data) in failed.value.stderr
    (yard.root / "calc.py").write_text(FIXED)
    git(yard.root, "commit", "-am", "Accepted")
    assert git(yard.root, "show", "HEAD:calc.py") == FIXED


def test_the_make_target_passes_the_task_as_it_was_typed(yard):
    yard.agree(candidate("pi", "good"))
    task = """Fix "add", `it's` $(shell touch made) $HOME"""
    variables = [f"AGENT_SQUAD={sys.executable} -m squad_tui", f"TASK={task}", "ALLOW=*.py src/**"]
    subprocess.run(["make", "-f", TARGETS, "agent-exec-apply", *variables], check=True)
    assert task in yard.starts[0]["arguments"][-1]
    assert git(yard.root, "status", "--porcelain") == " M calc.py\n"


async def test_modes_and_deletions_must_be_the_signed_ones(yard, squad):
    yard.agree('exempt = ["*.txt"]', candidate("pi", "reshape"))
    await yard.apply(squad, ["**"])
    (yard.root / "notes.txt").write_text("by hand")
    assert refused(yard, squad) == ()
    (yard.root / "新 run.sh").chmod(0o644)
    (yard.root / "calc.py").unlink()
    (yard.root / "AGENT-EXECUTION.md").write_text(contract('exempt = ["**"]', candidate("pi", "good")))
    assert refused(yard, squad) == ("calc.py", "新 run.sh")


async def test_a_snapshot_that_was_edited_admits_nothing(yard, squad):
    yard.agree(candidate("pi", "good"))
    snapshot = Path((await yard.apply(squad)).attempts[0].snapshot)
    signed = git(yard.root, "hash-object", "calc.py").strip()
    (yard.root / "calc.py").write_text("by hand")
    snapshot.write_text(
        snapshot.read_text().replace(signed, git(yard.root, "hash-object", "calc.py").strip())
    )
    assert refused(yard, squad) == ("calc.py",)


async def test_an_edit_by_hand_does_not_ride_under_a_signed_one(yard, squad):
    yard.agree(candidate("pi", "good"))
    (yard.root / "calc.py").write_text("by_hand = a - b\n")
    assert (await yard.apply(squad)).status == "completed"
    assert refused(yard, squad) == ("calc.py",)


@pytest.mark.parametrize("allow", [["a,calc.py"], ["a，", "calc.py"], ["x/**, {calc,old}.py"]])
def test_the_allowed_paths_may_be_typed_with_commas(yard, allow):
    yard.agree(candidate("pi", "good"))
    assert main(["exec", "apply", "Fix add.", "--allow", *allow]) == 0


async def test_crlf_that_git_converts_only_as_it_stages_is_admitted(yard, squad):
    yard.agree(candidate("pi", "good"))
    (yard.root / "calc.py").write_bytes(BUGGY.replace("\n", "\r\n").encode())
    await yard.apply(squad)
    assert refused(yard, squad) == ("calc.py",)
    git(yard.root, "config", "core.autocrlf", "input")
    assert refused(yard, squad) == ()


async def test_line_ends_that_git_converts_are_still_admitted(yard, squad):
    yard.agree(candidate("pi", "good"))
    git(yard.root, "config", "core.autocrlf", "true")
    (yard.root / "calc.py").unlink()
    git(yard.root, "checkout", "calc.py")
    assert (await yard.apply(squad)).attempts[0].changed == ("calc.py",)
    assert refused(yard, squad) == ()
    assert squad.repository().admit().signed == ("calc.py",)


async def test_a_new_executable_is_admitted_where_git_ignores_modes(yard, squad):
    yard.agree(candidate("pi", "reshape"))
    git(yard.root, "config", "core.fileMode", "false")
    await yard.apply(squad, ["**"])
    assert refused(yard, squad) == ()
    (yard.root / "新 run.sh").write_text("by hand\n")
    assert refused(yard, squad) == ("新 run.sh",)
