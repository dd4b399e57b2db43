"""The gate for a host, when the command runs on a worker."""

from tests.backends.agent.agents import asked, job, sh
from tests.model_server import ModelServer
from tests.package_server import PackageServer
from tests.project_runs import project
from tests.runs import answer, folder, run
from tests.temporal.scenes import provider


async def test_a_worker_reaches_a_host_only_after_its_gate(squad, workers, confined):
    with PackageServer() as packages:
        fetch = f"curl -sSf http://{packages.by_address}/hello"
        with ModelServer([sh(fetch, f"echo ran >> count; {fetch}"), sh(fetch, fetch, fetch), "ok"]) as model:
            workers(1, config=provider(model))
            waiting = await run(squad, job({"bash_permission": "allow"}))
            assert (asked(waiting).hosts, packages.connections) == ((packages.by_address,), 0)
            for reached in (1, 2):
                waiting = await answer(squad, waiting, choice="once")
                assert (asked(waiting).hosts, packages.connections) == ((packages.by_address,), reached)
            done = await answer(squad, waiting, choice="approve")
    assert (done.status, packages.connections) == ("completed", 4)
    assert ((folder(done, "a") / "count").read_text(), len(model.requests)) == ("ran\n", 3)


async def test_a_kept_permission_serves_a_worker_until_it_is_taken_back(squad, workers, confined, tmp_path):
    count = 'echo ran >> "$STEP/count"'
    with ModelServer([sh(count, count, "true", count), "ok"]) as model:
        workers(1, config=provider(model))
        waiting = await run(squad, job({"bash_permission": "ask"}), project=project(tmp_path / "shop"))
        waiting = await answer(squad, waiting, choice="keep")
        assert asked(waiting).command == "true"
        squad.revoke_permission(*squad.kept_permissions())
        waiting = await answer(squad, waiting, choice="once")
        assert asked(waiting).command == count
        done = await answer(squad, waiting, choice="reject")
    assert (folder(done, "a") / "count").read_text() == "ran\nran\n"
