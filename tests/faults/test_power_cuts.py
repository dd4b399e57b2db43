"""What is on disk when, and what a cut between two writes leaves."""

import errno
import os
import time
from pathlib import Path

import pytest

from squad_core import Squad
from squad_core.files import disk
from squad_core.storage import journal
from tests.model_server import calls
from tests.runs import blueprint, folder, run, scripted, start, step
from tests.stops import finish


@pytest.mark.parametrize("kept", [b"", b"The re", b"The re\0\0\0"])
async def test_a_torn_output_whose_line_was_lost_is_not_delivered(data, model, kept):
    model(lambda request: "The real answer" if request.results else calls(("read_file", {"path": "TASK.md"})))
    async with Squad(data) as squad:
        done = await run(squad, blueprint([step("a")], {"key": "worker"}))
    path = Path(done.folder, "journal.jsonl")
    whole = path.read_bytes()
    path.write_bytes(whole[: whole.rindex(b"\n", 0, whole.index(b"StepDelivered")) + 1])
    for name in ("output.md", "manifest.json", "workspace.json"):
        Path(done.folder, name).unlink()
    (folder(done, "a") / "output.md").write_bytes(kept)
    async with Squad(data) as squad:
        assert Path((await finish(squad, done.id)).deliverable).read_text() == "The real answer"


async def test_no_result_is_written_before_the_ending_is_synced(squad, monkeypatch):
    early = []

    def slow(_):
        [path] = squad.data.glob("runs/*/journal.jsonl")
        if b"RunEnded" in path.read_bytes():
            time.sleep(0.4)
            early.extend(path.parent.glob("manifest.json"))

    monkeypatch.setattr(journal, "sync_data", slow)
    assert ((await run(squad, blueprint([step("a")]))).status, early) == ("completed", [])


async def test_the_wait_for_the_disk_is_not_the_steps_time(squad, monkeypatch):
    async def work(_):
        return "ok"

    squad.add_role({"key": "worker"}, work)
    monkeypatch.setattr(journal, "sync_data", lambda _: time.sleep(0.1))
    assert (await run(squad, blueprint([step("a", timeout_s=0.05)]))).status == "completed"


async def test_a_forks_materials_are_synced(squad, tmp_path, monkeypatch):
    (tmp_path / "notes.txt").write_text("the only copy")
    done, synced = await run(squad, blueprint([step("a")]), materials=[tmp_path / "notes.txt"]), set()
    monkeypatch.setattr(os, "fsync", lambda fd: synced.add(os.fstat(fd).st_ino))
    fork = await squad.wait(await squad.fork(done.id))
    assert [each.stat().st_ino in synced for each in Path(fork.folder).rglob("notes.txt")] == [True, True]


async def test_a_full_disk_leaves_no_part_of_an_output(squad, monkeypatch):
    write = disk.write_all

    def filling(fd, data):
        if data.startswith(b"Whole"):
            write(fd, data[:5])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        write(fd, data)

    with monkeypatch.context() as patch:
        patch.setattr(disk, "write_all", filling)
        run_id = await start(squad, blueprint([step("a")], scripted("worker", "Whole answer")))
        assert (await squad.wait(run_id)).status == "paused"
    assert (folder(await finish(squad, run_id), "a") / "output.md").read_text() == "Whole answer"


async def test_a_forks_small_binary_files_are_synced(squad, monkeypatch):
    async def draw(assignment):
        (assignment.folder / "chart.png").write_bytes(b"\x89PNG\xff")
        return "drawn"

    squad.add_role({"key": "artist"}, draw)
    done, synced = await run(squad, blueprint([step("a", "artist"), step("b")])), set()
    monkeypatch.setattr(os, "fsync", lambda fd: synced.add(os.fstat(fd).st_ino))
    fork = await squad.wait(await squad.fork(done.id))
    assert (folder(fork, "a") / "chart.png").stat().st_ino in synced
