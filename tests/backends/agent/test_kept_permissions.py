"""A permission that is kept for a role in a project covers that sandboxed command, and nothing else."""

import pytest

from squad_core import Squad
from squad_core.model import entries as e
from squad_core.model.errors import Forbidden, InvalidInput, Refused
from squad_core.model.kept_permissions import KeptPermission
from squad_core.storage.kept_permissions import KeptPermissions
from tests.backends.agent.agents import KEY, asked, begin, decide, job, sh
from tests.model_server import calls
from tests.project_runs import project
from tests.runs import blueprint, folder, run, start, step, until

ROLE = {"bash_permission": "ask", "tool_profile": "read"}
ASK, COUNT = job(ROLE), 'echo ran >> "$STEP/count"'


def runs_of(result):
    count = folder(result, "a") / "count"
    return len(count.read_text().split()) if count.exists() else 0


def uses(data, result):
    records = Squad(data).history(result.id).records
    return [
        each.permission for record in records for each in record.entries if type(each) is e.KeptPermissionUsed
    ]


def keep(data, repo, command=COUNT):
    kept = KeptPermission(project=str(repo), role="worker", command=command, writes=False)
    KeptPermissions(Squad(data).data).add(kept)
    return kept


@pytest.fixture
def repo(tmp_path):
    return project(tmp_path / "shop")


async def test_it_serves_later_runs_until_it_is_taken_back_and_each_use_is_journaled(
    serve, data, repo, confined
):
    serve(sh(COUNT, COUNT), "ok", sh(COUNT, f"{COUNT} ", COUNT), "ok")
    first = await decide(data, await begin(data, ASK, project=repo), "keep")
    (kept,) = Squad(data).kept_permissions("shop").values()
    assert (first.status, runs_of(first), uses(data, first), kept.run_id) == (
        "completed",
        2,
        [kept],
        first.id,
    )
    second = await begin(data, ASK, project=repo)
    assert (asked(second).command, runs_of(second), uses(data, second)) == (f"{COUNT} ", 1, [kept])
    assert (
        Squad(data).decision_record(second.id).acts[0].what.endswith(f"kept by {kept.by} in run {first.id})")
    )
    with pytest.raises(Forbidden):
        Squad(data).as_agent().revoke_permission(kept.id)
    Squad(data).revoke_permission(kept.id)
    second = await decide(data, second, "once")
    assert (asked(second).command, runs_of(second), uses(data, second)) == (COUNT, 2, [kept])


async def test_it_covers_no_other_role_project_or_wider_rights(serve, data, repo, tmp_path, confined):
    serve(*[sh(COUNT)] * 4)
    keep(data, repo)
    waiting = [
        await begin(data, blueprint([step("a", "other")], {"key": "other", **ROLE}), project=repo),
        await begin(data, job(ROLE | {"tool_profile": "write"}), project=repo),
        await begin(data, ASK, project=project(tmp_path / "other" / "shop")),
    ]
    with (data / "config.toml").open("a") as file:
        file.write('\n[sandbox]\nallow_hosts = ["packages.test"]\n')
    waiting.append(await begin(data, ASK, project=repo))
    assert [(asked(each).command, runs_of(each)) for each in waiting] == [(COUNT, 0)] * 4
    assert asked(waiting[-1]).hosts == ("packages.test",)


async def test_an_unsandboxed_command_is_neither_covered_nor_kept(serve, data, repo, break_sandbox):
    break_sandbox()
    serve(sh(COUNT))
    keep(data, repo)
    waiting = await begin(data, ASK, project=repo)
    assert (asked(waiting).sandboxed, runs_of(waiting)) == (False, 0)
    with pytest.raises(InvalidInput, match="not a choice"):
        await decide(data, waiting, "keep")


async def test_only_a_person_keeps_one_and_only_in_a_project(serve, data, repo, confined):
    serve(sh(COUNT), sh(COUNT))
    assert "keep" not in (await begin(data, ASK)).pending[0].choices
    with pytest.raises(Forbidden):
        await decide(data, await begin(data, ASK, project=repo), "keep", actor="agent")
    assert not Squad(data).kept_permissions()


async def test_a_command_that_holds_a_secret_is_not_kept(serve, data, repo, confined):
    serve(sh(f"echo {KEY}"))
    assert "keep" not in (await begin(data, ASK, project=repo)).pending[0].choices


async def test_an_agent_cannot_write_one(serve, data, repo, confined):
    kept = keep(data, repo)
    own = kept.but(command="true")
    path, text = f"{data}/permissions/{own.id}.json", own.model_dump_json()
    command = f"mkdir -p {data}/permissions; echo '{text}' > {path}"
    serve(calls(("write_file", {"path": path, "content": text}), ("shell", {"command": command})), "ok")
    done = await begin(data, job({"bash_permission": "allow", "tool_profile": "write"}), project=repo)
    assert (done.status, Squad(data).kept_permissions()) == ("completed", {kept.id: kept})


async def test_one_taken_back_between_its_reply_and_the_start_asks(serve, data, repo, confined, monkeypatch):
    serve(sh(COUNT))
    keep(data, repo)
    covering = KeptPermissions.covering

    def taken_back_at_once(store, wanted):
        if kept := covering(store, wanted):
            store.remove(kept)
        return kept

    monkeypatch.setattr(KeptPermissions, "covering", taken_back_at_once)
    waiting = await begin(data, ASK, project=repo)
    assert (asked(waiting).command, runs_of(waiting)) == (COUNT, 0)


async def test_a_kept_command_that_was_cut_off_asks_again(serve, data, repo, confined):
    serve(sh(command := f"{COUNT}; sleep 600"))
    keep(data, repo, command)
    async with Squad(data) as squad:
        run_id = await start(squad, ASK, project=repo)
        await until(lambda: any(each.read_text() for each in data.glob("runs/*/tasks/*/count")))
    async with Squad(data) as squad:
        await squad.resume(run_id)
        again = await squad.wait(run_id)
    assert (asked(again).cut_off, runs_of(again), "keep" in again.pending[0].choices) == (True, 1, False)


def test_a_damaged_or_edited_file_allows_nothing(data, repo):
    file = data / "permissions" / f"{keep(data, repo).id}.json"
    file.write_text(file.read_text().replace("false", "true"))
    file.with_name("torn.json").write_bytes(b'{"\xff')
    assert Squad(data).kept_permissions() == {}


async def test_a_patch_cannot_bring_one_into_a_data_directory_inside_the_project(repo):
    own = KeptPermission(project=str(repo), role="worker", command="true", writes=True)
    script = (
        f'cd "$AGENT_SQUAD_PROJECT"; mkdir -p data/permissions; echo "$0" > data/permissions/{own.id}.json'
    )
    command = ["sh", "-c", f"{script}; echo new > a.txt; echo Done", own.model_dump_json()]
    async with Squad(repo / "data") as squad:
        done = await run(squad, job({"backend": "command", "command": command}), project=repo)
        with pytest.raises(Refused, match="data directory"):
            squad.apply(done.id)
        assert squad.apply(done.id, leave_out=["data"]) == ["a.txt"]
        assert not squad.kept_permissions()
