"""Runs on projects, over HTTP."""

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
