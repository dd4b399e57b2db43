"""Reading, revising and applying a change over HTTP."""

from tests.repositories import contents, worked_on


async def test_a_change_is_read_revised_and_applied_in_parts(site, tmp_path):
    last = {"a": b"2\n", "b": b"b\n"}
    repo, run = await worked_on(site.squad, tmp_path, {"a": b"0\n"}, last | {"a": b"1\n"}, last)
    assert "-0\n+1" in (await site.get(f"/v1/runs/{run}/diff"))["project"]
    revised = await site.post(f"/v1/runs/{run}/revise", comments=[{"path": "a", "line": 1, "text": "More."}])
    assert site.squad.state(revised["id"]).steps["revise"].spec.task.endswith("a:1**\n\n```\n1\n```\n\nMore.")
    path = f"/v1/runs/{revised['id']}"
    assert "-1\n+2" in (await site.get(f"{path}/diff", revision=True))["project"]
    for client, order, body, status in [
        (site.agent, "apply", {}, 403),
        (site.agent, "revise", {"instruction": "x"}, 403),
        (site.http, "apply", {"only": []}, 422),
        (site.http, "apply", {"branch": ""}, 422),
        (site.http, "revise", {}, 422),
    ]:
        assert (await client.post(f"{path}/{order}", json=body)).status_code == status
    assert await site.post(f"{path}/apply", leave_out=["b"]) == {"applied": ["a"], "whole": False}
    assert await site.post(f"{path}/apply") == {"applied": ["b"], "whole": True}
    assert contents(repo) == last
