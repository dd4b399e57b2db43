"""A report's citations over HTTP."""

from tests.runs import blueprint, run, scripted, step


async def test_each_citation_comes_with_its_verdict_and_its_passage(site):
    report = 'It is 40.[^1]\n\n[^1]: operator: "budget is 40"'
    done = await run(site.squad, blueprint([step("a")], scripted("worker", report)), "The budget is 45.")
    found = await site.get(f"/v1/runs/{done.id}/citations")
    assert [(each["verdict"], each["passage"]["text"]) for each in found["citations"]] == [
        ("not_found", "The budget is 45.")
    ]
    assert found["unsourced_figures"] == [{"text": "40", "line": 1}]
