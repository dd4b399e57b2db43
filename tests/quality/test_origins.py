"""A pitfall stays with the project or materials that it came from."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from squad_core.learning.due_runs import DATABASE
from squad_core.model.pitfalls import UNKNOWN_ORIGIN
from tests.quality.test_evolution import fail, later
from tests.repositories import repository
from tests.runs import scripted


@pytest.fixture(params=["project", "materials"])
def places(request, tmp_path):
    folders = [repository(tmp_path / name, {"a.txt": name}) for name in ("ours", "theirs")]
    return [{request.param: each if request.param == "project" else [each]} for each in folders]


async def is_given(squad, **place):
    return bool(squad.state((await later(squad, **place)).id).plan.pitfalls)


async def test_only_its_own_project_gets_a_pitfall_until_it_is_shared(squad, places):
    ours, theirs = places
    squad.add_role(scripted("worker"))
    runs = [await fail(squad, **ours) for _ in range(3)]
    assert [await is_given(squad, **place) for place in (ours, theirs, {})] == [True, False, False]
    assert squad.proposals.list() == []
    squad.pitfalls.share(squad.pitfalls.list()[0].id)
    for each in runs:
        squad.remove(each.id)
    assert await is_given(squad, **theirs) and len(squad.proposals.list()) == 1


async def test_projects_do_not_add_to_each_others_pitfalls(squad, places):
    for place in places:
        await fail(squad, **place)
    assert [each.seen for each in squad.pitfalls.list()] == [1, 1]


async def test_removing_its_last_run_removes_a_pitfall_and_its_proposal(squad, data):
    squad.add_role(scripted("worker"))
    for each in [await fail(squad) for _ in range(3)]:
        assert squad.pitfalls.list() and squad.proposals.list()
        squad.remove(each.id)
    assert squad.pitfalls.list() == squad.proposals.list() == []
    assert b"Sources" not in (data / DATABASE).read_bytes()


async def test_an_imported_pitfall_reaches_any_project(squad, places, tmp_path):
    for _ in range(2):
        await fail(squad, **places[0])
    squad.pitfalls.export(file := tmp_path / "out.jsonl")
    assert "ours" not in file.read_text()
    squad.pitfalls.import_from(file)
    assert await is_given(squad, **places[1])


def as_first_released(data):
    with closing(sqlite3.connect(data / DATABASE)) as db, db:
        for key, family, body in db.execute("SELECT id, family, body FROM pitfalls").fetchall():
            old = {
                name: value for name, value in json.loads(body).items() if name not in ("origins", "shared")
            }
            row = family.partition("\n")[0], json.dumps(old), key
            db.execute("UPDATE pitfalls SET family = ?, body = ? WHERE id = ?", row)
        db.execute("PRAGMA user_version = 1")


@pytest.mark.parametrize("writable", [True, False])
async def test_an_old_pitfall_gets_the_origin_of_its_runs(squad, data, tmp_path, monkeypatch, writable):
    project = repository(tmp_path / "ours")
    runs = [await fail(squad, project=project) for _ in range(2)]
    before = squad.pitfalls.list()
    as_first_released(data)
    with monkeypatch.context() as patched:
        patched.setattr("os.access", lambda *_: writable)
        assert squad.pitfalls.list() == before
    runs.append(await fail(squad, project=project))
    assert [each.seen for each in squad.pitfalls.list()] == [3]
    as_first_released(data)
    for each in runs:
        shutil.rmtree(data / "runs" / each.id)
    assert squad.pitfalls.list()[0].origins == (UNKNOWN_ORIGIN,)
    assert not await is_given(squad)
