"""The soak's part on projects: whatever fails or is killed, the patch has exactly the accepted steps' work."""

import asyncio

import squad_core.backstage.checks
import squad_core.backstage.merging
import squad_core.engine.project_trees  # noqa: F401  Loaded once, and not by every victim.
from squad_core import Squad
from squad_core.model.outcomes import Failed
from tests.faults.victims import kills_until_done
from tests.repositories import contents, repository, stamps
from tests.runs import blueprint, start, step

WAYS = ("good", "good", "good", "busy", "broken", "unmarked", "clashing")
SLOTS = 5
FILES = {
    "shared.txt": "".join(f"slot {number}\n-\n-\n-\n" for number in range(SLOTS)),
    "clash.txt": "nobody\n",
}


def random_plan(chance):
    """The steps, and how each attempt of each goes."""
    names = [f"s{number}" for number in range(chance.randint(2, SLOTS))]
    fields = {"critical": False, "checks": [{"contains": "MARK"}], "repair_budget": 1}
    steps = [
        step(name, needs=chance.sample(names[:at], min(at, chance.choice([0, 0, 1]))), **fields)
        for at, name in enumerate(names)
    ]
    return steps, {name: [chance.choice(WAYS) for _ in range(8)] for name in names}


def worker(ways):
    """Every edit would show if it were made twice."""

    async def work(assignment):
        name, tree = assignment.step.id, assignment.project_copy
        way, mark = ways[name][assignment.attempt - 1], f"{name}.{assignment.attempt}"
        slot = f"slot {name[1:]}"
        (tree / "shared.txt").write_text((tree / "shared.txt").read_text().replace(slot, f"{slot} {mark}"))
        await asyncio.sleep(0.01)
        with (tree / f"{name}.txt").open("a") as file:
            file.write(f"{mark}\n")
        if way == "clashing":
            (tree / "clash.txt").write_text(f"{name}\n")
        if way in ("busy", "broken"):
            return Failed(reason="It broke", transient=way == "busy")
        return "Done." if way == "unmarked" else "MARK"

    return work


async def drive(data, project, steps, ways):
    async with Squad(data) as squad:
        squad.add_role({"key": "worker"}, worker(ways))
        if not (runs := squad.runs()):
            options = {"hitl_mode": "auto", "retry_delay_s": 0, "evolve": False}
            run_id = await start(squad, blueprint(steps, {"key": "worker"}), project=project, **options)
        elif not runs[0].status.ended:
            await squad.resume(run_id := runs[0].id)
        else:
            return
        await squad.wait(run_id)


def expected_files(state, ways):
    files, accepted = dict(FILES), [row for row in state.steps.shown() if row.accepted]
    for row in accepted:
        marks = [f"{row.id}.{attempt}" for attempt, _ in row.deliveries]
        slot = f"slot {row.id[1:]}"
        files["shared.txt"] = files["shared.txt"].replace(slot, " ".join([slot, *reversed(marks)]))
        files[f"{row.id}.txt"] = "".join(f"{mark}\n" for mark in marks)
    clashed = [row for row in accepted if any(ways[row.id][at - 1] == "clashing" for at, _ in row.deliveries)]
    if clashed:
        files["clash.txt"] = f"{max(clashed, key=lambda row: row.marks[-1][0]).id}\n"
    return {name: text.encode() for name, text in files.items()}


def merge_and_kill(folder, chance):
    """Returns how many kills landed on a live process."""
    data, project = folder / "data", repository(folder / "repo", FILES)
    (steps, ways), before = random_plan(chance), stamps(project)
    kills = kills_until_done(lambda: drive(data, project, steps, ways), chance, 0.3, 0.08)
    check_patch(data, project, ways, before)
    return kills


def check_patch(data, project, ways, stamps_before):
    squad = Squad(data)
    (summary,) = squad.runs()
    state = squad.state(summary.id)
    for row in state.steps.shown():
        last = ways[row.id][row.attempt - 1]
        assert row.accepted or last != "good" or "conflict" in row.reason, f"{row.id}: {row.reason}"
    assert stamps(project) == stamps_before, "the operator's repository was written"
    if summary.status != "failed" and state.changed_project:
        squad.apply(summary.id)
    assert contents(project) == expected_files(state, ways), f"{ways}: {state.reason}"
    assert squad.verify(summary.id).intact
