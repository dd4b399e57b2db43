"""Starting a run as an earlier one was started."""

import shutil

import pytest

from squad_core.model.errors import Forbidden, Refused
from tests.repositories import repository
from tests.runs import answer, blueprint, run, scripted, step
from tests.server.servers import served


def test_files_are_read_anew_and_a_missing_one_is_named(cli, started, squad, tmp_path):
    notes = tmp_path / "notes"
    notes.mkdir()
    for name in ("a.md", "b.md"):
        (notes / name).write_text("March")
    first = started(blueprint([step("only")]), "--materials", notes, "--option", "max_cost=3")
    (notes / "a.md").write_text("April")

    result = cli("runs", "again", first[:4], "--goal", "For April", "--json")
    state = squad.state(result.json["id"])
    assert (result.code, state.goal, state.options.max_cost) == (0, "For April", 3)
    assert "since that run: a.md\n" in result.err

    shutil.move(notes, tmp_path / "moved")
    refused = cli("runs", "again", first)
    assert refused.code == 2 and "notes is no longer there" in refused.err
    assert cli("runs", "again", first, "--goal", " ", "--materials", tmp_path / "moved").code == 2
    assert len(squad.run_ids()) == 2
    moved = cli("runs", "again", first, "--materials", tmp_path / "moved/b.md", "--json")
    assert [each.path for each in squad.state(moved.json["id"]).materials] == ["b.md"]


async def test_the_request_carries_over_and_no_approval_or_steering_does(squad, tmp_path):
    plan = blueprint([step("send", requires_approval=True)], scripted("worker"))
    project = repository(tmp_path / "repo")
    squad.save_setting(("options", "max_parallel"), 2)
    first = await squad.wait(
        await squad.start("Send it", blueprint=plan, project=project, test_command="none", max_steps=7)
    )
    await squad.steer(first.id, "Be brief.")
    assert (await answer(squad, first, choice="approve")).status == "completed"
    revision = await squad.wait(await squad.revise(first.id, "Shorter."))
    squad.save_setting(("options", "max_parallel"), 3)

    for earlier in (first, revision):
        new = await squad.wait(await squad.again(earlier.id))
        state = squad.state(new.id)
        assert (new.status, state.goal, [each.id for each in state.plan.steps]) == (
            "waiting",
            "Send it",
            ["send"],
        )
        assert (state.options.max_steps, state.options.max_parallel) == (7, 3)
        assert (state.created.project.path, state.created.revises) == (
            squad.state(first.id).created.project.path,
            "",
        )
        assert not any(row.decision for row in state.gates.values()) and not state.words
    with pytest.raises(Forbidden):
        await squad.as_agent().again(first.id)
    await answer(squad, revision, choice="approve")
    second = await squad.wait(await squad.revise(revision.id, "Longer."))
    squad.remove(revision.id)
    assert (await squad.request_of(second.id)).goal == "Send it"
    squad.remove(first.id)
    with pytest.raises(Refused, match="has been deleted"):
        await squad.again(second.id)


async def test_a_blueprint_that_the_goal_matched_is_kept_for_a_goal_that_does_not(squad):
    squad.add_blueprint(blueprint([step("only")], keywords=["pricing"]))
    first = await squad.start("A pricing study")
    assert squad.state(await squad.again(first, goal="Next month")).created.blueprint.key == "job"


async def test_over_http_only_the_operator_starts_a_run_again(data):
    async with served(data) as site:
        path = f"/v1/runs/{(await run(site.squad, blueprint([step('only')]))).id}/again"
        assert (await site.agent.post(path)).status_code == 403
        done = await site.post(path, goal="Once more")
        assert (done["status"], done["goal"]) == ("completed", "Once more")
