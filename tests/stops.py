"""Stops a finished run after each of its journal lines, and finishes it again from there."""

from pathlib import Path

from squad_core import Squad
from squad_core.model.entries import StepDelivered
from squad_core.topologies.leader.ledger import Ledger
from tests.runs import attempts, output, statuses


async def finish(squad, run_id, operator=None):
    """Resumes the run, and has `operator(squad, run)` act whenever it waits."""
    if not squad.inspect(run_id).status.ended:
        await squad.resume(run_id)
    for _ in range(100):
        result = await squad.wait(run_id)
        if result.status.ended:
            return result
        await operator(squad, result)
    raise AssertionError("the run does not end")


def outcome(squad, result):
    state = squad.history(result.id).state
    return {
        "status": result.status,
        "steps": statuses(result),
        "attempts": attempts(result),
        "output": output(result) if result.deliverable else None,
        "ledger": state.part(Ledger).entries,
        "chat": state.chat,
        "facts": sorted(fact.text for fact in state.facts),
        "messages": state.messages,
    }


async def check_every_stop(squad, done, tmp_path, operator=None, prepare=None):
    """Only the journal's lines are kept, as after a power cut that lost every other file."""
    expected = outcome(squad, done)
    lines = Path(done.folder, "journal.jsonl").read_bytes().splitlines(keepends=True)
    for count in range(1, len(lines) + 1):
        data = tmp_path / f"stopped-{count}"
        (data / "runs" / done.id).mkdir(parents=True)
        (data / "runs" / done.id / "journal.jsonl").write_bytes(b"".join(lines[:count]))
        async with Squad(data, clock=squad.clock) as resumed:
            if prepare:
                prepare(resumed)
            result = await finish(resumed, done.id, operator)
            assert outcome(resumed, result) == expected, f"after line {count}"
            history = resumed.history(done.id)
            delivered = [
                (entry.step, history.at(record.seq - 1).steps[entry.step].attempt)
                for record in history.records
                for entry in record.entries
                if isinstance(entry, StepDelivered)
            ]
            assert len(delivered) == len(set(delivered)), f"work was repeated after line {count}"
            assert resumed.verify(done.id).intact
