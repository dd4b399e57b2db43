"""Each pane on a run that fills it: from the key that brings it forward to its paint.

`FOLDER ROUND small|large`.
"""

import asyncio
import json
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import NamedTuple

from pydantic import JsonValue

from benchmarks.workloads.job import require
from benchmarks.workloads.on_console import Figures, console_on, fill, start_job, step_of
from squad_core.backends.contract import Assignment
from squad_core.squad import Squad

_SENTENCE = "Seven of the twelve customers named onboarding time, not price, as their reason"
_USAGE = {"input_tokens": 900, "output_tokens": 300, "cost": 0.002}
_GATES_A_RUN, _FINDINGS_A_STEP = 50, 100
_MEANWHILE_S = 0.05


def _role(squad: Squad, key: str, *replies: dict[str, object]) -> None:
    squad.add_role({"key": key, "backend": "scripted", "replies": replies})


async def _complete(squad: Squad, steps: list[dict[str, object]], **options: JsonValue) -> None:
    run = await squad.wait(await start_job(squad, "Filled", steps, durability="exit", **options))
    require(run.status == "completed", f"the run is {run.status}: {run.reason}")


async def notes(squad: Squad, size: int) -> None:
    files = {
        "facts.json": [{"text": f"Fact {number}: {_SENTENCE}"} for number in range(size)],
        "fields.json": {f"field-{number}": number for number in range(size // 5)},
    }
    _role(squad, "worker", {"output": "Noted.", "files": files})
    await _complete(squad, [step_of(1)])


async def turns(squad: Squad, size: int) -> None:
    orders = [{"action": "delegate", "role": "worker", "task": f"Turn {n}: {_SENTENCE}"} for n in range(size)]
    close = {"action": "close", "summary": "Closed."}
    _role(squad, "lead", *({"output": json.dumps(each)} for each in (*orders, close)))
    _role(squad, "worker", *({"output": f"Result {number}: {_SENTENCE}"} for number in range(size)))
    await _complete(squad, [step_of(1)], topology="leader", leader_role="lead", max_leader_turns=size + 1)


async def findings(squad: Squad, size: int) -> None:
    found = [{"location": f"cart.py:{n}", "issue": _SENTENCE, "severity": "high"} for n in range(size)]
    finders = [step_of(at, role=f"worker-{at}") for at in range(0, size, _FINDINGS_A_STEP)]
    for at in range(0, size, _FINDINGS_A_STEP):
        _role(squad, f"worker-{at}", {"output": json.dumps(found[at : at + _FINDINGS_A_STEP])})
    _role(squad, "verifier", {"output": "I saw it happen.\nVERDICT: PASS"})
    await _complete(squad, finders, topology="review", review_verify_role="verifier", max_findings=size)


async def cards(squad: Squad, size: int) -> None:
    """Each is checked and spends tokens, which fills Quality, Usage and Events too."""
    _role(squad, "worker", {"output": _SENTENCE, "usage": _USAGE})
    steps = [step_of(number, checks=[{"contains": "twelve"}]) for number in range(size)]
    await _complete(squad, steps, topology="task_board")


async def letters(squad: Squad, size: int) -> None:
    mail = [{"to": "reader", "text": f"Letter {number}: {_SENTENCE}"} for number in range(size)]
    _role(squad, "worker", {"output": "Sent.", "files": {"mail.json": mail}})
    _role(squad, "reader", {"output": "Read."})
    await _complete(squad, [step_of(1), step_of(2, role="reader")], topology="mailbox")


async def report(squad: Squad, kilobytes: int) -> None:
    body = f"{_SENTENCE}, and **two** named `price`. " * 6 + f"\n\n- {_SENTENCE}" * 3
    table = "| Price | Seats lost |\n|---|---|\n" + "| $15 | 3% |\n" * 4
    sections = (f"## Section {number}\n\n{body}\n\n{table}".ljust(1023) for number in range(kilobytes))
    _role(squad, "worker", {"output": "\n".join(sections)})
    await _complete(squad, [step_of(1)])


async def change(squad: Squad, lines: int) -> None:
    """In each file, every fourth line changes, so that its diff is one hunk of a hundred lines."""

    def write(folder: Path, word: str) -> None:
        for file in range(max(lines // 100, 1)):
            code = (
                f"total_{n} = {word if n % 4 == 0 else 'price'}({n})\n"
                for n in range(min(lines, 100) * 4 // 5)
            )
            (folder / f"module_{file:03}.py").write_text("".join(code))

    async def work(assignment: Assignment) -> str:
        assert assignment.project_copy is not None
        write(assignment.project_copy, "discounted")
        return "Changed."

    (project := squad.data.with_name("project")).mkdir()
    write(project, "price")
    squad.add_role({"key": "author"}, work)
    plan = {"key": "job", "steps": [step_of(1, role="author")]}
    run = await squad.wait(await squad.start("Changed", blueprint=plan, project=project))
    require(run.status == "completed", f"the run is {run.status}: {run.reason}")


async def gates(squad: Squad, size: int) -> None:
    _role(squad, "worker", {"output": "Done."})
    steps = [step_of(number, needs=[], requires_approval=True) for number in range(min(size, _GATES_A_RUN))]
    for _ in range(size // len(steps)):
        await squad.wait(await start_job(squad, "Gated", steps))


class Scene(NamedTuple):
    make: Callable[[Squad, int], Awaitable[None]]
    large: int
    panes: dict[str, tuple[str, str]]
    """Each with its key, and words that only it paints. `j` opens the run, whose pane comes forward by itself."""


_SMALL = 10
_SCENES = (
    Scene(notes, 5000, {"blackboard": ("j", "Fact 0")}),
    Scene(turns, 1000, {"ledger": ("j", "progress  Result")}),
    Scene(findings, 2000, {"findings": ("j", "HIGH  worker")}),
    Scene(
        cards,
        2000,
        {
            "board": ("j", "Done [0-9,]+ ─"),
            "quality": ("7", 'contains "twelve"'),
            "usage": ("8", "By role"),
            "events": ("9", "Step .* started|Checks passed"),
        },
    ),
    Scene(letters, 5000, {"mail": ("j", "worker → reader")}),
    Scene(report, 1024, {"result": ("j", "Section 0"), "step": ("4", "(?s)Brief.*Section 0")}),
    Scene(change, 20_000, {"patched": ("j", "changes.patch"), "review": ("v", "discounted")}),
    Scene(gates, 1000, {"inbox": ("i", "(?s)Inbox.*Confirmation: Let worker")}),
)


async def _time(squad: Squad, scene: Scene, large: bool) -> Figures:
    """A large run is opened once more, with `?` right after each key, to see how long the interface keeps a key waiting."""
    before = set(squad.run_ids())
    await fill(squad, 1)
    (small,) = set(squad.run_ids()) - before
    figures = {}
    for interrupting in (False, True)[: 1 + (large and scene.make not in (gates, change))]:
        with console_on(squad, small) as seat:
            seat.sees("Part 00002")
            for pane, (key, words) in scene.panes.items():
                seat.watch(0.5)
                seat.type(key)
                if not interrupting:
                    figures[f"{pane}_ms"] = seat.sees(words)
                else:
                    seat.watch(_MEANWHILE_S)
                    seat.type("?")
                    figures[f"{pane}_help_ms"] = seat.sees("Command palette")
                    seat.type("\x1b")
    return figures


async def main(folder: str, _round: str, size: str) -> None:
    figures: Figures = {}
    for scene in _SCENES:
        async with Squad(Path(folder, scene.make.__name__)) as squad:
            await scene.make(squad, scene.large if size == "large" else _SMALL)
            figures |= await _time(squad, scene, size == "large")
    worst = max((figure for name, figure in figures.items() if name.endswith("_help_ms")), default=0)
    print(json.dumps(figures | {"help_ms": worst}))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
