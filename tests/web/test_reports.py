"""What one step of a report hands to the next: its pages, its queries and its files."""

import hashlib

from squad_core import Squad
from tests.backends.agent.agents import begin
from tests.model_server import calls
from tests.runs import blueprint, step
from tests.web.calls import configure, fetch

CHART = {"path": "tea.png", "kind": "bar", "title": "Tea"}


async def test_a_fetched_page_can_be_drawn_and_a_later_steps_quote_of_it_is_checked(serve, data, site):
    configure(data)
    report = f'Tea grew.[^1]\n\n[^1]: {site.url}/tea: "grew 9.2%"'
    model = serve(fetch(f"{site.url}/tea"), report, report.replace("9.2", "2.9"), report)
    steps = [step("read"), step("write", checks=[{"citations": True}])]
    done = await begin(data, blueprint(steps, {"key": "worker", "web_permission": "allow"}))
    turns = [each for each in model.requests if "tools" in each.body]
    assert ["make_chart" in str(each.body["tools"]) for each in turns] == [False, True, True, True]
    assert "Tea grew 9.2%." in turns[-1].text
    async with Squad(data) as squad:
        assert [each.verdict for each in squad.citations(done.id).citations] == ["found"]


async def test_a_later_step_opens_a_cited_page_and_query_with_no_new_request(serve, data, site):
    configure(data)
    sql, address = "SELECT 'a', 6 * 7 AS n", f"{site.url}/tea"
    query = f"query {hashlib.sha256(sql.encode()).hexdigest()[:6]}"
    opened = calls(
        *(
            ("read_file", {"path": each})
            for each in (address, query.replace("query", "查询"), f"{site.url}/rice")
        )
    )
    model = serve(fetch(address), calls(("make_chart", CHART | {"sql": sql})), "Noted.", opened, "Done.")
    await begin(data, blueprint([step("read"), step("check")], {"key": "worker", "web_permission": "allow"}))
    page, result, unfetched = model.requests[-1].results
    assert "Tea grew 9.2%." in page
    assert sql in result and "| a | 42 |" in result
    assert unfetched.startswith("Error: There is no")


async def test_the_list_of_an_outputs_files_is_outside_the_text_to_hand_back(serve, data):
    model = serve(calls(("write_file", {"path": "a.png", "content": "x"})), "# Tea\n\nIt grew.", "Done.")
    await begin(data, blueprint([step("write"), step("check")], {"key": "worker"}))
    assert "It grew.\n```\n\nIts files are in `inputs/write/`: a.png" in model.requests[-1].text
