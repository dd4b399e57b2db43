"""One decision for the gates that ask exactly the same thing, and for no other."""

import pytest

from squad_core import Squad
from squad_core.model.errors import Forbidden, InvalidInput
from squad_core.model.gate_groups import group_id
from squad_core.model.outcomes import CommandRequest
from tests.gate_runs import DECISIONS, asking_to_run, reach
from tests.project_runs import project
from tests.runs import Clock, blueprint, run, scripted, step
from tests.server.servers import served


def open_gates(squad, runs):
    return [len(squad.inspect(each.id).pending) for each in runs]


async def test_twenty_take_one_decision_which_reaches_no_late_or_different_gate(squad):
    alike = [await asking_to_run(squad, goal=f"Fix bug {n}", language=("en", "zh")[n % 2]) for n in range(20)]
    different = await asking_to_run(squad, "pytest -Q")
    group, other = squad.inbox()
    assert {each.goal for each in group.gates} == {each.goal for each in alike}
    late = await asking_to_run(squad)
    answered = await squad.respond_to_group(group.id, [*group.names, *other.names], choice="once")
    assert (list(answered.decided), list(answered.left_out)) == (group.names, other.names)
    assert {(await squad.wait(each.id)).status for each in alike} == {"completed"}
    assert open_gates(squad, [different, late]) == [1, 1]
    await squad.respond(late.id, choice="once")
    assert [squad.decision_record(each.id).gates[0].group for each in (alike[0], late)] == [group.id, ""]


async def test_a_gate_that_was_settled_or_has_gone_is_reported_and_the_rest_are_decided(squad):
    runs = [await asking_to_run(squad) for _ in range(4)]
    (group,) = squad.inbox()
    await squad.respond(runs[0].id, choice="reject")
    for each in runs[1:3]:
        await squad.cancel(each.id)
        await squad.wait(each.id)
    squad.remove(runs[2].id)
    answered = await squad.respond_to_group(group.id, group.names, choice="once")
    why = [answered.left_out[f"{each.id}:g1"] for each in runs[:3]]
    assert answered.decided == (f"{runs[3].id}:g1",)
    assert "decided it already: reject" in why[0] and "had closed" in why[1] and runs[2].id in why[2]


async def test_whatever_a_command_may_do_parts_its_gate_from_the_others(squad, tmp_path):
    one, two = project(tmp_path / "one"), project(tmp_path / "two")
    runs = [await asking_to_run(squad, project=each) for each in (one, one, two, one / "src", None)]
    assert [len(each.gates) for each in squad.inbox()] == [2, 1, 1, 1]
    state = squad.state(runs[0].id)
    gate = state.open_gates["g1"]
    changes = {"command": "pytest -q ", "folder": "project/src", "role": "Worker", "sandboxed": True}
    changes |= {
        "whole_step": False,
        "cut_off": True,
        "server": "x",
        "hosts": ("a.test",),
        "confidential": True,
    }
    assert changes.keys() == CommandRequest.model_fields.keys() - {"about"}
    ids = [group_id(state, gate.but(context=gate.context.but(**{key: to}))) for key, to in changes.items()]
    ids.append(group_id(state, gate))
    state.hosts["a.test"] = True
    ids.append(group_id(state, gate))
    role = state.roles["worker"]
    state.roles["worker"] = role.but(
        tool_profile=next(x for x in type(role.tool_profile) if x != role.tool_profile)
    )
    assert len({*ids, group_id(state, gate)}) == len(changes) + 3


async def test_steps_of_one_run_share_a_group_though_their_folders_differ(squad):
    worker = scripted("worker", bash_permission="ask", command=["pytest"])
    waiting = await run(squad, blueprint([step(each, needs=[]) for each in "abc"], worker))
    (group,) = squad.inbox()
    await squad.respond_to_group(group.id, group.names, choice="once")
    assert (len(group.gates), (await squad.wait(waiting.id)).status) == (3, "completed")


@pytest.mark.parametrize("kind", ["gap", "confirmation", "adjustment", "quality_review"])
async def test_other_kinds_are_answered_together_too(data, kind):
    async with Squad(data, clock=Clock()) as squad:
        runs = [await reach(squad, kind) for _ in range(2)]
        (group,) = squad.inbox()
        await squad.respond_to_group(group.id, group.names, **DECISIONS[kind])
        assert all([(await squad.wait(each.id)).status.ended for each in runs])


async def test_a_bad_decision_or_an_agents_decides_nothing(squad):
    runs = [await asking_to_run(squad) for _ in range(2)]
    (group,) = squad.inbox()
    for id, names, decision in [
        (group.id, group.names, {"answer": "once"}),
        (group.id, group.names, {"choice": "keep"}),
        (group.id, [*group.names, runs[0].id], {"choice": "once"}),
        (group.id, group.names * 501, {"choice": "once"}),
        (group.id, [], {"choice": "once"}),
        (" ", group.names, {"choice": "once"}),
    ]:
        with pytest.raises(InvalidInput):
            await squad.respond_to_group(id, names, **decision)
    with pytest.raises(Forbidden):
        await squad.as_agent().respond_to_group(group.id, group.names, choice="once", actor="human")
    assert open_gates(squad, runs) == [1, 1]


async def test_over_http_only_the_operator_lists_and_decides(data):
    async with served(data) as site:
        runs = [await asking_to_run(site.squad) for _ in range(3)]
        (group,) = await site.get("/v1/inbox")
        body = {
            "group": group["id"],
            "gates": [each["name"] for each in group["gates"][:2]],
            "choice": "once",
        }
        refused = [
            await site.agent.get("/v1/inbox"),
            await site.agent.post("/v1/inbox/respond", json=body),
            await site.http.post("/v1/inbox/respond", json=body | {"actor": "agent"}),
            await site.agent.get("/v1/permissions"),
            await site.agent.delete("/v1/permissions/x"),
        ]
        assert {each.status_code for each in refused} == {403} and open_gates(site.squad, runs) == [1, 1, 1]
        assert await site.post("/v1/inbox/respond", **body) == {"decided": body["gates"], "left_out": {}}
        assert sorted(site.squad.inspect(each.id).status for each in runs) == ["completed"] * 2 + ["waiting"]
        assert await site.get("/v1/permissions") == {}
        assert (await site.http.delete("/v1/permissions/x")).status_code == 404
