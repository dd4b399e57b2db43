"""Steps on workers give what they give on one machine."""

import asyncio
import hashlib
import signal
import subprocess
import sys
import threading
import zlib
from dataclasses import fields

import pytest

from squad_core import Squad
from squad_core.backends.contract import Assignment
from squad_core.backends.temporal import task_queue
from squad_core.backends.temporal.connection import Connection
from squad_core.backends.temporal.payloads import Blob, StepInput
from squad_core.model.roles import Role
from squad_core.model.settings import Settings, Temporal
from squad_tui.cli import main
from tests.backends.agent.agents import job, sh
from tests.model_server import METERED, ModelServer, calls, delta, stream
from tests.repositories import BUGGY, FIXED, repository, tree_of, write
from tests.runs import answer, blueprint, folder, output, run, scripted, start, step, until
from tests.temporal.cluster import Server, configure, free_port
from tests.temporal.scenes import WORKER_KEY, Held, log_of, provider


def program(key, script):
    return {"key": key, "backend": "command", "command": ["sh", "-c", script]}


async def test_workers_that_cannot_see_the_run_stream_ask_and_carry_20_mb(squad, workers, confined, tmp_path):
    (tmp_path / "notes.txt").write_text("材料 of the run")
    go_on = threading.Event()
    script = [
        sh("head -c 20000000 /dev/urandom > big.bin; cat $MATERIALS/* $ORIGINALS/*"),
        stream(delta(content="So far, so good. "), go_on, delta(content="Made."), delta("stop"), METERED),
    ]
    steps = [step("make"), step("sum", "summer")]
    summer = program("summer", f"ls -A {squad.data}; cat $(find . -name big.bin) | sha256sum")
    plan = blueprint(steps, {"key": "worker", "bash_permission": "ask"}, summer)
    with ModelServer(script) as model:
        blind = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", str(squad.data), "--die-with-parent"]
        workers(2, config=provider(model), under=blind)
        waiting = await run(squad, plan, materials=[tmp_path / "notes.txt"])
        assert [gate.kind for gate in waiting.pending] == ["permission"]
        await squad.respond(waiting.id, choice="once")
        await until(lambda: "So far, so good." in log_of(squad, waiting.id))
        go_on.set()
        done = await squad.wait(waiting.id)
    assert done.status == "completed", done.reason
    big = (folder(done, "make") / "big.bin").read_bytes()
    assert len(big) == 20_000_000
    assert output(done).split() == [hashlib.sha256(big).hexdigest(), "-"]
    assert "材料 of the run" * 2 in model.requests[1].results[0]
    assert (len(model.requests), done.usage.input_tokens) == (2, 20)
    assert model.requests[0].headers["Authorization"] == f"Bearer {WORKER_KEY}"
    assert squad.verify(done.id).intact


async def test_the_coordinators_key_never_travels_and_the_workers_stays_out_of_the_log(
    server, data, queue, workers
):
    ours = '[providers.p]\nbase_url = "http://127.0.0.1:1/v1"\napi_key = "ours-alone"'
    configure(data, server.address, ours, task_queue=queue)
    with ModelServer() as model:
        (worker,) = workers(1, config=provider(model))
    script = f"tail -n 1 {worker.data}/config.toml | cut -d= -f2 >&2; exit 3"
    async with Squad(data) as squad:
        failed = await run(squad, blueprint([step("a")], program("worker", script)))
        found = await Connection(squad.settings.temporal, print).look(f"{failed.id}/a/1/1", with_input=True)
    sent = zlib.decompress(Blob.model_validate_json(found.raw_input.payloads[0].data).inline)
    assert b"Do the job" in sent and b"ours-alone" not in sent
    assert "exited with code 3" in failed.reason and "[redacted]" in failed.reason
    assert not any(WORKER_KEY.encode() in each.read_bytes() for each in data.rglob("*") if each.is_file())


async def test_changes_to_a_project_come_back_and_reach_the_next_step(squad, workers, tmp_path):
    project = repository(tmp_path / "project", {"calc.py": BUGGY, "old.txt": "old"})
    edit = calls(("write_file", {"path": "calc.py", "content": FIXED}))
    second = 'cd "$AGENT_SQUAD_PROJECT"; git status --short; rm old.txt; ln -s calc.py alias.py'
    plan = blueprint([step("fix"), step("tidy", "tidier")], {"key": "worker"}, program("tidier", second))
    with ModelServer([edit, "Fixed."]) as model:
        workers(1, config=provider(model))
        done = await run(squad, plan, project=project)
    assert (done.status, output(done)) == ("completed", " M calc.py\n"), done.reason
    assert (project / "calc.py").read_text() == BUGGY
    assert sorted(squad.apply(done.id)) == ["alias.py", "calc.py", "old.txt"]
    assert (project / "alias.py").read_text() == FIXED


async def test_changes_that_do_not_fit_fail_the_step_and_are_kept(squad, workers, tmp_path):
    held = Held(tmp_path)
    role = program("worker", f'echo ours > "$AGENT_SQUAD_PROJECT/calc.py"; {held.script}')
    workers(1)
    run_id = await start(squad, blueprint([step("a")], role), project=repository(tmp_path / "project"))
    await until(lambda: held.starts)
    (tree_of(squad.folder(run_id)) / "calc.py").write_text("theirs\n")
    held.release()
    failed = await squad.wait(run_id)
    assert "do not fit" in failed.reason
    assert "+ours" in (folder(failed, "a") / "changes.patch").read_text()


async def test_a_long_log_arrives_whole_and_in_order(squad, workers):
    workers(1)
    script = "for n in 0 1 2 3; do seq ${n}00000 ${n}30000; sleep 0.25; done"
    done = await run(squad, blueprint([step("a")], program("worker", script)))
    assert len(output(done)) > 700_000
    assert log_of(squad, done.id).endswith(output(done))


async def test_a_queue_without_a_worker_names_the_remedy_and_uses_up_no_time(squad, workers, queue):
    plan = blueprint([step("a", timeout_s=1.9)], scripted("worker", task_queue=f"{queue}-gpu"))
    run_id = await start(squad, plan)
    (other,) = await asyncio.to_thread(workers, 1)
    await until(lambda: f"agent-squad worker --task-queue {queue}-gpu" in log_of(squad, run_id))
    await asyncio.to_thread(workers, 1, "--task-queue", f"{queue}-gpu")
    assert output(await squad.wait(run_id)) == "by worker"
    assert not other.started


async def test_a_server_that_is_away_is_named_and_waited_for(server, data, queue, workers):
    port = free_port()
    configure(data, f"127.0.0.1:{port}", task_queue=queue)
    async with Squad(data) as squad:
        run_id = await start(squad, blueprint([step("a")]))
        await until(lambda: f"127.0.0.1:{port} cannot be reached" in log_of(squad, run_id))
        assert "temporal server start-dev" in log_of(squad, run_id)
        with Server(port) as late:
            await asyncio.to_thread(workers, 1, address=late.address)
            assert output(await squad.wait(run_id)) == "by worker"


async def test_a_direct_agent_on_a_worker_gets_the_outputs_of_its_workflow(squad, workers):
    written = calls(("run_workflow", {"steps": [{"id": "c", "kind": "card", "title": "Shown"}]}))
    squad.add_role({"key": "agent"})
    with ModelServer([written, "Done."]) as model:
        workers(1, config=provider(model))
        waiting = await squad.wait(await squad.start("Go", entry="direct"))
        done = await answer(squad, waiting, choice="approve")
    assert done.status == "completed", done.reason
    assert model.requests[-1].results[-1].endswith("Shown")


async def test_an_unknown_namespace_fails_the_step_by_name(server, data):
    configure(data, server.address, namespace="nowhere")
    async with Squad(data) as squad:
        failed = await run(squad, blueprint([step("a")]))
    assert failed.status == "failed"
    assert "nowhere" in failed.reason and "[temporal]" in failed.reason


@pytest.mark.parametrize(
    "wrong", [{"address": "127.0.0.1:99999"}, {"ca_file": "absent.pem"}, {"cert_file": __file__}]
)
def test_a_worker_with_unusable_settings_says_where_they_are(data, capsys, wrong):
    configure(data, **{"address": "127.0.0.1:1", **wrong})
    assert main(["worker"]) == 2
    assert "[temporal] in config.toml" in capsys.readouterr().err


async def test_a_worker_without_a_model_says_so(squad, workers):
    workers(1)
    assert "No model is set up" in (await run(squad, job({}))).reason


async def test_an_interrupted_worker_finishes_its_step_first(squad, workers, tmp_path):
    held, (worker,) = Held(tmp_path), workers(1)
    waiting = await run(squad, held.job(requires_approval=True))
    ending = asyncio.create_task(answer(squad, waiting, choice="approve"))
    await until(lambda: held.starts)
    worker.process.send_signal(signal.SIGTERM)
    await until(lambda: "Finishing" in worker.printed)
    held.release()
    assert (await ending).status == "completed"
    await until(lambda: worker.process.poll() is not None)
    assert not list((worker.data / "scratch").iterdir())


@pytest.mark.parametrize(
    ("role", "queue"),
    [
        ({}, "agent-squad"),
        ({"task_queue": "gpu"}, "gpu"),
        ({"task_queue": "local"}, ""),
        ({"backend": "function", "task_queue": "gpu"}, ""),
        ({"backend": "external"}, ""),
        ({"backend": "a2a", "url": "http://127.0.0.1:1"}, ""),
        ({"backend": "a-plugin"}, ""),
        ({"backend": "a-plugin", "task_queue": "gpu"}, "gpu"),
    ],
)
def test_a_role_goes_to_its_queue_or_stays(role, queue):
    assert task_queue(Role(key="r", **role), Settings(temporal=Temporal())) == queue
    assert task_queue(Role(key="r", **role), Settings()) == ""


def test_every_field_of_an_assignment_travels_or_is_the_workers_own():
    own = {"run_path", "path", "settings", "log", "spend", "granted", "ask", "output_of", "will_resume"}
    own |= {"clock", "vet", "queued", "waiting", "seconds_left", "tree_place"}
    assert {each.name for each in fields(Assignment)} - StepInput.model_fields.keys() == own


def test_a_worker_without_a_server_in_its_settings_is_refused(server, capsys):
    assert main(["worker"]) == 2
    assert "Add a [temporal] table" in capsys.readouterr().err


def test_the_console_starts_without_the_sdk(data):
    configure(data, "127.0.0.1:1")
    code = "import sys, squad_tui.console.app, squad_core; squad_core.Squad(); sys.exit('temporalio' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


async def test_a_worker_has_the_projects_guide_and_both_kinds_of_skill(squad, workers, tmp_path):
    skill = "---\nname: {0}\ndescription: About {0}.\n---\nThe body of {0}."
    files = {"CLAUDE.md": "Use tabs.", ".agents/skills/lint/SKILL.md": skill.format("lint")}
    write(squad.data, {"skills/notes/SKILL.md": skill.format("notes")})
    script = [calls(("read_file", {"path": "step/inputs/.skills/notes/SKILL.md"})), "Done."]
    with ModelServer(script) as model:
        workers(1, config=provider(model))
        done = await run(squad, job({}), project=repository(tmp_path / "repo", files))
    assert done.status == "completed", done.reason
    assert all(each in model.requests[0].text for each in ("Use tabs.", "About lint.", "About notes."))
    assert "The body of notes." in model.requests[1].results[0]
