import logging

import pytest

from squad_core.engine.rules import advance
from squad_core.model.entries import StepAccepted
from squad_core.model.errors import SquadError
from tests.runs import blueprint, run, step

KEY = "sk-ant-api03-" + "a1B2" * 24


async def test_a_bug_in_a_backend_leaves_its_traceback_in_the_file_that_the_reason_names(squad, caplog):
    async def buggy(assignment):
        try:
            return {}["missing"]
        except KeyError as error:
            raise RuntimeError(f"no luck with {KEY}") from error

    squad.add_role({"key": "worker"}, buggy)
    done = await squad.wait(await squad.start("Go", blueprint={"key": "b", "steps": [step("a")]}))
    log = squad.data / "errors.log"
    assert f"The traceback is in {log}." in done.reason
    text = log.read_text()
    assert "in buggy" in text and "KeyError: 'missing'" in text and KEY not in text
    assert log.stat().st_mode & 0o077 == 0
    assert [each.levelno for each in caplog.records if "in buggy" in each.message] == [logging.ERROR]


async def test_a_bug_in_a_rule_does_too(squad, monkeypatch):
    monkeypatch.setitem(advance.RULES, StepAccepted, (lambda state, cause: 1 / 0,))
    with pytest.raises(SquadError, match=r"internal error.*The traceback is in .*errors\.log"):
        await run(squad, blueprint([step("a")]))
    assert "ZeroDivisionError" in (squad.data / "errors.log").read_text()
