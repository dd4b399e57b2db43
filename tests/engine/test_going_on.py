"""A step or a run that goes on after it has stopped."""

import pytest

from squad_core.model.errors import Refused
from tests.runs import blueprint, folder, output, run, scripted, step


@pytest.mark.parametrize(
    "first", [{"output": "draft", "files": {"rows.csv": "1,2\n" * 10_000}}, {"output": "draft\n" * 50_000}]
)
async def test_a_repair_gets_the_large_files_of_the_attempt_before_it(squad, first):
    done = await run(
        squad, blueprint([step("a", checks=[{"contains": "good"}])], scripted("worker", first, "good"))
    )
    assert (done.status, output(done)) == ("completed", "good")
    assert max(each.stat().st_size for each in folder(done, "a").glob("inputs/a/*")) >= 40_000


async def test_resuming_a_failed_run_says_to_retry_it(squad):
    failed = await run(squad, blueprint([step("a")], scripted("worker", {"error": "It broke"})))
    with pytest.raises(Refused, match="Retry it"):
        await squad.resume(failed.id)
