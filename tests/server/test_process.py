"""The real command: a kill, a clean stop, and what it prints and imports."""

import json
import subprocess
import sys
from pathlib import Path

from squad_core import Squad
from tests.runs import blueprint, deliveries, scripted, start, step, until
from tests.server.servers import holding, holding_program, served, spawned


async def test_a_run_outlasts_a_dropped_stream_and_a_killed_server(data, tmp_path, squad):
    steps = [step("draft"), step("publish", "holder", requires_approval=True)]
    plan = blueprint(steps, scripted("worker"), holding_program(tmp_path / "go"))
    async with spawned(data) as (site, process):
        run = (await site.start(plan, wait=False))["id"]
        seen = await site.events(run, until="step_started")
        seen += await site.events(run, until="human_input_required", params={"cursor": seen[-1]["seq"]})
        gate = seen[-1]["data"]["id"]
        await site.post(f"/v1/runs/{run}/respond", request_id=gate, choice="approve", wait=False)
        seen += await site.events(run, until="step_started", headers={"Last-Event-ID": str(seen[-1]["seq"])})
        process.kill()
    (tmp_path / "go").touch()
    async with spawned(data) as (site, process):
        seen += await site.events(run, until="human_input_required", params={"cursor": seen[-1]["seq"]})
        assert seen[-1]["data"]["context"]["cut_off"]
        assert (await site.post(f"/v1/runs/{run}/respond", choice="approve"))["status"] == "completed"
        seen += await site.events(run, params={"cursor": seen[-1]["seq"]})
    written = Path(squad.folder(run), "events.jsonl").read_text().splitlines()
    assert seen == list(map(json.loads, written))
    assert [deliveries(squad, run).count(each) for each in ("draft", "publish")] == [1, 1]


async def test_a_clean_stop_pauses_runs_and_prints_no_token(data, tmp_path, squad):
    plan = blueprint([step("hold", "holder")], holding_program(tmp_path / "go"))
    async with spawned(data, "--model", "small") as (site, process):
        run = (await site.start(plan, wait=False))["id"]
        process.terminate()
        printed = b"".join(await process.communicate()).decode()
    assert process.returncode == 0
    assert site.url in printed
    assert not [word for word in (site.token, site.agent_token, "Traceback") if word in printed]
    state = squad.history(run).state
    assert (state.status, state.options.model) == ("paused", "small")
    (tmp_path / "go").touch()
    async with served(data) as site:
        assert (await site.events(run))[-1]["type"] == "run_completed"


async def test_a_start_leaves_alone_what_the_operator_stopped(data, squad):
    plan = blueprint([step("hold", "holder")]) | {"roles": []}
    async with Squad(data) as console, Squad(data) as server:
        holding(console), holding(server)
        closed, paused = await start(console, plan), await start(server, plan)
        cut_off = await start(server, plan)
        await server.pause(paused)
        await server.close(orphaning=True)
    holding(squad).set()
    async with served(data, squad=squad):
        await until(lambda: squad.summary(cut_off).status == "completed")
        assert [squad.summary(each).status for each in (closed, paused)] == ["paused", "paused"]


def test_the_console_imports_no_server_library():
    program = (
        "import sys, squad_tui.cli.root, squad_tui.console.launch, squad_tui.console.app; print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert "textual" in loaded
    assert not loaded & {"fastapi", "starlette", "sse_starlette", "uvicorn", "a2a", "google.protobuf"}
