"""A process that has folded a long journal goes on from there."""

from pathlib import Path

import pytest

from squad_core import Squad
from squad_core.model.errors import DamagedRun
from squad_core.storage import journal
from tests.runs import answer, blueprint, output, run, scripted, step

GATED = blueprint(
    [step(str(each), requires_approval=each > 0) for each in range(4)], scripted("worker", "word " * 20_000)
)


@pytest.fixture
def decoded(monkeypatch):
    lines, decode = [], journal._decode
    monkeypatch.setattr(journal, "_decode", lambda *given: lines.append(given[-1]) or decode(*given))
    return lines


async def test_gates_in_a_row_read_no_line_again(squad, decoded):
    result = await run(squad, GATED)
    while result.pending:
        result = await answer(squad, result, choice="approve")
    assert (result.status, len(output(result)), decoded) == ("completed", 100_000, [])


async def test_only_the_lines_of_another_process_are_read(squad, data, decoded):
    waiting = await run(squad, GATED)
    before = squad.state(waiting.id)
    async with Squad(data) as other:
        await answer(other, waiting, choice="approve")
    decoded.clear()
    after = squad.state(waiting.id)
    assert decoded == list(range(before.seq + 1, after.seq + 1))
    assert (before.steps.done, after.steps.done) == (1, 2)
    assert list(after.steps.all()) == list(squad.history(waiting.id).state.steps.all())


async def test_damage_to_lines_that_were_folded_is_still_reported(squad):
    waiting = await run(squad, GATED)
    path = Path(waiting.folder, "journal.jsonl")
    path.write_bytes(path.read_bytes().replace(b"word word", b"word ward", 1))
    with pytest.raises(DamagedRun, match="line 1"):
        await squad.respond(waiting.id, choice="approve")
