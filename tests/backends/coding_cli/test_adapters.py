"""One suite for every adapter."""

import asyncio
from pathlib import Path

import pytest

from squad_core.model.errors import InvalidInput
from tests.backends.coding_cli.yard import PROGRAMS, candidate
from tests.repositories import BUGGY, FIXED
from tests.runs import until
from tests.sandboxes import forbid_nesting

pytestmark = pytest.mark.parametrize("adapter", PROGRAMS)


def statuses(report):
    return [each.status for each in report.attempts]


async def test_a_good_unit_is_accepted_with_its_tool_calls_told(adapter, yard, squad, data):
    yard.agree(candidate(adapter, "good"))
    told = []
    report = await yard.apply(squad, log=lambda kind, text, name="": told.append((kind, text)))
    assert (report.status, report.detail, report.attempts[0].changed) == (
        "completed",
        "已修复 add",
        ("calc.py",),
    )
    assert (yard.root / "calc.py").read_text() == FIXED
    assert any(kind == "tool_call" and "calc.py" in text for kind, text in told)
    assert yard.starts[0]["input"] == "" and "Fix add." in yard.starts[0]["arguments"][-1]
    await until(lambda: not list((data / "exec/workspaces").iterdir()))


@pytest.mark.parametrize(
    ("deed", "status"),
    [("forged", "failed-unknown"), ("cut", "failed-unknown"), ("outside", "scope-expansion")],
)
async def test_an_unknown_end_or_a_change_outside_stops_and_keeps_the_workspace(
    adapter, deed, status, yard, squad
):
    yard.agree(candidate(adapter, deed), candidate(adapter, "good"))
    report = await yard.apply(squad)
    assert (report.status, statuses(report), yard.untouched) == (status, [status], True)
    assert Path(report.attempts[0].workspace, "calc.py").read_text() == FIXED


async def test_prose_and_an_api_error_with_exit_0_exhaust_the_list_then_comes_the_emergency(
    adapter, yard, squad
):
    last = candidate(adapter, "good", table="[emergency]")
    yard.agree(*(candidate(adapter, deed) for deed in ("prose", "signed-out", "api-error")), last)
    report = await yard.apply(squad)
    assert statuses(report) == [*["failed-clean"] * 3, "unavailable", *["failed-clean"] * 3, "completed"]
    assert "no receipt" in report.attempts[0].detail and "500" in report.attempts[4].detail
    assert [each.emergency for each in report.attempts] == [False] * 7 + [True]
    assert len({each["folder"] for each in yard.starts}) == 8
    assert {each["calc"] for each in yard.starts} == {BUGGY}


async def test_a_missing_program_is_unavailable(adapter, yard, squad):
    yard.agree(candidate(adapter, "good"))
    (yard.bin / PROGRAMS[adapter]).unlink()
    report = await yard.apply(squad)
    assert (report.status, statuses(report), yard.untouched) == ("unavailable", ["unavailable"], True)


async def test_a_flag_that_resumes_is_refused(adapter, yard, squad):
    for flag in ("resume", "--last") if adapter == "codex" else ("--resume=1", "--continue", "-c", "-pr"):
        yard.agree(candidate(adapter, "good", f'args = ["{flag}"]'))
        with pytest.raises(InvalidInput, match=r"line 8: .* would resume"):
            await yard.apply(squad)
    assert yard.starts == []


async def test_cancelling_ends_the_grandchildren_too(adapter, yard, squad):
    yard.agree(candidate(adapter, "hang"), candidate(adapter, "good"))
    controller = await squad.repository().controller("Fix add.", allow=["calc.py"])
    task = asyncio.create_task(controller.run())
    await until(yard.hanging)
    assert not yard.all_gone()
    task.cancel()
    await asyncio.wait([task])
    await until(yard.all_gone)
    assert (statuses(controller.report), yard.untouched) == (["cancelled"], True)


async def test_where_nesting_is_forbidden_only_a_cli_with_its_own_sandbox_loses_ours(
    adapter, confined, yard, squad, data, monkeypatch
):
    forbid_nesting(yard.bin / "bwrap")
    data.mkdir(exist_ok=True)
    (hidden := data / "hidden").write_text("for the engine")
    monkeypatch.setenv("PEEK", str(hidden))
    yard.agree(candidate(adapter, "good"))
    told = []
    report = await yard.apply(squad, log=lambda kind, text, name="": told.append(text))
    assert (report.status, bool(yard.starts[0]["reads"])) == ("completed", adapter == "codex")
    assert any("one sandbox inside another" in each for each in told) == (adapter == "codex")
