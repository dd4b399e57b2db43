"""The soak's part on groups: under kills and races, one decision reaches each listed gate once, and no other."""

import os
from pathlib import Path

from squad_core import Squad
from tests.faults.victims import exit_code, in_child, kills_until_done
from tests.runs import blueprint, run, scripted, step
from tests.stops import finish

LISTED = 3


def plan(command):
    return blueprint([step("a")], scripted("worker", bash_permission="ask", command=[command]))


def prepare(data):
    """Gives the group as it was listed, and the runs that it must not reach: a late one and a different one."""

    async def start(*commands):
        async with Squad(data) as squad:
            for command in commands:
                await run(squad, plan(command))

    assert exit_code(in_child(lambda: start(*["pytest"] * LISTED))) == 0
    (group,) = Squad(data).inbox()
    assert exit_code(in_child(lambda: start("pytest", "pytesT"))) == 0
    return group, set(Squad(data).run_ids()) - {each.run_id for each in group.gates}


def starts(squad, run_id):
    path = Path(squad.folder(run_id), "starts")
    return len(path.read_text().splitlines()) if path.exists() else 0


def check_untouched(squad, run_ids):
    for run_id in run_ids:
        assert (list(squad.state(run_id).open_gates), starts(squad, run_id)) == (["g1"], 0), "it was included"


def answer_and_kill(data, chance):
    """Returns how many kills landed on a live process."""
    group, others = prepare(data)

    async def again(squad, waiting):
        assert waiting.pending[0].context.cut_off, "a listed gate was skipped"
        await squad.respond(waiting.id, choice="once")

    async def drive():
        async with Squad(data) as squad:
            await squad.respond_to_group(group.id, group.names, choice="once")
            for each in group.gates:
                # The answer may have set it going, and a running run cannot be resumed.
                await squad.wait(each.run_id)
                await finish(squad, each.run_id, again)

    kills, squad = kills_until_done(drive, chance, 0.08, 0.04), Squad(data)
    for each in group.gates:
        state = squad.state(each.run_id)
        approvals = [row.decision for row in state.gates.values() if row.decision]
        assert state.status == "completed" and {each.actor for each in approvals} == {"human"}
        assert 1 <= starts(squad, each.run_id) <= len(approvals), "a step ran more often than it was approved"
    check_untouched(squad, others)
    return kills


def race_for_group(data, chance):
    """Three processes answer one group at the same instant, and not alike. One also names the different gate."""
    group, others = prepare(data)
    squad, (wait, go) = Squad(data), os.pipe()
    different = next(each.names for each in squad.inbox() if each.id != group.id)
    orders = [("once", group.names + different), ("reject", group.names), ("once", group.names)]

    async def answer(number, choice, names):
        os.close(go)
        os.read(wait, 1)
        async with Squad(data) as racer:
            answered = await racer.respond_to_group(group.id, names, choice=choice, by=str(number))
            for run_id in racer.driving():
                await racer.wait(run_id)
        return len(answered.decided)

    shuffled = [(at, choice, chance.sample(names, len(names))) for at, (choice, names) in enumerate(orders)]
    racers = [in_child(lambda order=order: answer(*order)) for order in shuffled]
    os.close(go)
    won = [*map(exit_code, racers)]
    os.close(wait)
    decisions = {each.run_id: squad.state(each.run_id).gates["g1"].decision for each in group.gates}
    assert won == [sum(each.by.startswith(f"{at} ") for each in decisions.values()) for at in range(3)], won
    for run_id, decision in decisions.items():
        assert squad.state(run_id).ending and starts(squad, run_id) == (decision.choice == "once")
    check_untouched(squad, others)
