"""Runs on projects, over HTTP."""

from tests.gate_runs import reach
from tests.project_runs import patched, project
from tests.reviews import branched, fixes, review
from tests.server.servers import served


async def test_only_the_operator_starts_a_fix(data, model, tmp_path):
    model(fixes)
    async with served(data) as site:
        reviewed = await review(site.squad, branched(tmp_path / "calc"))
        path = f"/v1/runs/{reviewed.id}/fix"
        assert (await site.agent.post(path)).status_code == 403
        for wrong in ([9], [True], ["one"]):
            assert (await site.http.post(path, json={"findings": wrong})).status_code in (400, 422)
        done = await site.post(path, findings=[1])
        assert (done["status"], done["parent"], bool(done["patch"])) == ("completed", reviewed.id, True)


async def test_runs_are_listed_by_project(site, tmp_path):
    shop = await patched(site.squad, project(tmp_path / "shop"))
    await patched(site.squad, project(tmp_path / "blog"))
    page = await site.get("/v1/runs", project="shop", limit=1)
    assert ([(each["id"], each["unapplied"]) for each in page["runs"]], page["next"]) == (
        [(shop.id, True)],
        None,
    )


async def test_a_run_is_renamed_and_shows_in_the_fleet(site):
    waiting = await reach(site.squad, "confirmation")
    assert (await site.post(f"/v1/runs/{waiting.id}/rename", title="Launch"))["title"] == "Launch"
    agents = (await site.get("/v1/fleet"))["agents"]
    assert [(each["title"], each["step"], each["status"]) for each in agents] == [
        ("Launch", "publish", "waiting")
    ]
    assert (await site.get("/v1/fleet", project="shop"))["agents"] == []
