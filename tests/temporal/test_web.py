"""The web tools on a worker, which has the `[web]` settings."""

from squad_core.storage.sources import kept_sources
from tests.backends.agent.agents import asked
from tests.model_server import ModelServer, calls
from tests.runs import answer, blueprint, files_of, run, step
from tests.temporal.scenes import provider
from tests.web.calls import ASK, LOOPBACK, fetch, search
from tests.web.servers import SEARCH_KEY, Site, Tavily


async def test_a_worker_searches_and_fetches_only_after_each_gate(squad, workers):
    with Tavily() as tavily, Site({"/tea": "Tea grew.", "/rice": "Rice fell."}) as site:
        tea, rice = f"{site.url}/tea", f"{site.url}/rice"
        script = [fetch(tea), search("tea"), fetch(tea, offset=4), fetch(rice), fetch(tea), "ok"]
        with ModelServer(script) as model:
            workers(1, config=f"{provider(model)}\n{tavily.config()}{LOOPBACK}")
            waiting = await run(squad, ASK)
            assert (asked(waiting).url, site.requests) == (tea, [])
            waiting = await answer(squad, waiting, choice="once")
            assert (asked(waiting).query, tavily.requests) == ("tea", [])
            waiting = await answer(squad, waiting, choice="once")
            assert asked(waiting).url == rice
            done = await answer(squad, waiting, choice="approve")
    assert (done.status, site.paths, tavily.queries) == ("completed", ["/tea", "/rice", "/tea"], ["tea"])
    assert {each.name for each in kept_sources(done.folder)} == {tea, rice}
    assert SEARCH_KEY not in repr(files_of(done))


async def test_a_later_step_on_a_worker_opens_the_page_that_its_brief_cites(squad, workers):
    with Site({"/tea": "Tea grew."}) as site:
        tea = f"{site.url}/tea"
        with ModelServer([fetch(tea), f"See {tea}", calls(("read_file", {"path": tea})), "ok"]) as model:
            workers(1, config=f"{provider(model)}\n[web]\n{LOOPBACK}")
            await run(squad, blueprint([step("a"), step("b")], {"key": "worker", "web_permission": "allow"}))
    assert "Tea grew." in model.requests[-1].results[0]
    assert site.paths == ["/tea"]
