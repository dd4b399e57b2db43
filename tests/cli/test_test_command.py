"""`run --test-command`."""

from tests.repositories import repository
from tests.runs import blueprint, step


def test_the_test_command_is_said_and_remembered(cli, job, tmp_path):
    plan = blueprint([step("a")], {"key": "worker", "backend": "stub"})
    run = (*job(plan), "--project", repository(tmp_path / "repo"))
    assert cli(*run, "--test-command", " ").code == 2
    assert cli(*run, "--test-command", "none").code == 0
    assert "Tests: none (--test-command changes it)" in cli(*run).err
