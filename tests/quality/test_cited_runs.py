"""The check of citations within a run."""

import re
from pathlib import Path

import pytest

from squad_core import Squad
from squad_core.model.errors import InvalidInput, Refused
from squad_core.storage.sources import KeptSource, keep_source
from tests.model_server import calls
from tests.runs import answer, attempts, blueprint, brief, folder, leaves, run, scripted, step

CHECKS = [{"citations": True}]
TRUE = 'Sales grew by 9.2%.[^1]\n\n[^1]: market.txt: "grew 9.2% year on year"\n'
INVENTED = TRUE.replace("9.2", "12.5")
FORMAT = "[^1]: market.pdf, page 2"


@pytest.fixture
def materials(tmp_path):
    (tmp_path / "market.txt").write_bytes("Sales grew 9.2%\r\nyear on year.".encode("utf-16"))
    return [tmp_path / "market.txt"]


async def test_an_invented_quote_is_caught_and_repaired(squad, materials):
    plan = blueprint([step("write")], scripted("worker", INVENTED, TRUE), checks=CHECKS)
    done = await run(squad, plan, materials=materials)
    assert (done.status, attempts(done)) == ("completed", {"write": 2})
    assert "The nearest passage (market.txt): Sales grew 9.2% year on year." in brief(done, "write")
    assert squad.citations(done.id).passed
    Path(done.deliverable).write_text(INVENTED)
    edited = squad.citations(done.id)
    assert (edited.passed, [each.text for each in edited.unsourced_figures]) == (False, ["12.5%"])


async def test_a_report_that_never_cites_stops_at_the_gate(squad, materials):
    waiting = await run(squad, blueprint([step("write")]), materials=materials, checks=CHECKS)
    assert "cites nothing" in waiting.pending[0].context.failed[0].output
    with pytest.raises(Refused, match="no deliverable"):
        squad.citations(waiting.id)


async def test_only_a_checked_step_and_those_that_feed_it_are_told_the_format(squad, materials):
    steps = [step("read"), step("sort"), step("write", checks=CHECKS), step("other", needs=[]), step("send")]
    done = await run(squad, blueprint(steps, scripted("worker", *[TRUE] * 5)), materials=materials)
    assert [each.id for each in done.steps if FORMAT in brief(done, each.id)] == ["read", "sort", "write"]


async def test_a_check_of_the_deliverable_tells_every_step(squad, materials):
    plan = blueprint([step("read"), step("write")], scripted("worker", TRUE, TRUE), checks=CHECKS)
    done = await run(squad, plan, materials=materials)
    assert all(FORMAT in brief(done, each) for each in ("read", "write"))


async def test_the_operator_is_a_source_but_not_for_an_agents_words_that_they_quote(squad):
    notes = ["budget is 40,000", "Use 7.5%", "Is it 8.5%", "should be 6.5%", "grew 77%"]
    report = "It grew 77%.\n\n" + "".join(f'[^{at}]: operator: "{each}"\n' for at, each in enumerate(notes))
    asks = leaves(gaps=[{"question": "Is it 8.5%?", "blocking": True}])
    waiting = await run(
        squad, blueprint([step("a")], scripted("worker", asks, report)), "The budget is 40,000."
    )
    done = await answer(squad, waiting, answer="Use 7.5%.")
    revision = await squad.revise(
        done.id, "", [{"path": "output.md", "line": 1, "text": "It should be 6.5%."}]
    )
    await answer(squad, await squad.wait(revision), answer="The same.")
    found = [each.quote for each in squad.citations(revision).citations if each.found]
    assert found == ["budget is 40,000", "Use 7.5%", "should be 6.5%"]


async def test_a_revision_may_cite_each_text_that_a_page_has_had_and_a_query(squad):
    report = 'A[^1]\n\n[^1]: https://a.test/x: "was 10", "was 11"; query 3f9a1c: "East | 5"\n'
    done = await run(squad, blueprint([step("a")], scripted("worker", report, report)))
    for kind, name, text in [
        ("web", "https://a.test/x", "It was 10."),
        ("web", "https://a.test/x", "It was 11."),
        ("query", "query 3f9a1c", "| East | 5 |"),
    ]:
        keep_source(folder(done, "a"), KeptSource(kind=kind, name=name, text=text, time=1))
    revision = await squad.wait(await squad.revise(done.id, "Shorter."))
    assert squad.citations(revision.id).summary == "3 of 3 citations found"


def test_a_check_is_of_one_kind(squad):
    with pytest.raises(InvalidInput, match="exactly one"):
        squad.add_blueprint(blueprint([step("a")], checks=[{"citations": True, "contains": "x"}]))


async def test_an_agent_cites_its_own_query_and_a_file_that_was_attached_later(
    data, model, materials, tmp_path
):
    (tmp_path / "sales.csv").write_text('region,amount\nEast,"1,500"\nEast,20\n')

    def reply(request):
        if not request.results:
            return calls(("query_data", {"sql": "SELECT region, sum(amount) FROM sales GROUP BY 1"}))
        if len(request.results) == 1:
            return calls(("ask_human", {"question": "Where is the market review?"}))
        query = re.search(r"query [0-9a-f]{6}", request.results[0])[0]
        return f'The East sold 1,520.[^2] {TRUE}[^2]: {query}: "East | 1520"'

    model(reply)
    async with Squad(data) as squad:
        plan = blueprint([step("a")], {"key": "worker"}, checks=CHECKS)
        waiting = await run(squad, plan, materials=[tmp_path / "sales.csv"], evolve=False)
        await squad.attach(waiting.id, materials)
        done = await answer(squad, await squad.wait(waiting.id), answer="Attached.")
        found = squad.citations(done.id)
    assert (done.status, found.summary, found.unsourced_figures) == (
        "completed",
        "2 of 2 citations found",
        (),
    )
