"""An archive gives back plain files inside its folder, and nothing else."""

import io
import os
import tarfile

import pytest

from squad_core.backends.temporal import blobs
from squad_core.backends.temporal.connection import Connection
from squad_core.backends.temporal.payloads import Blob, LogPage
from squad_core.model import limits
from squad_core.model.errors import SquadError
from squad_core.model.settings import Temporal


@pytest.fixture
def folders(tmp_path):
    made = tmp_path / "from", tmp_path / "to"
    for each in made:
        each.mkdir()
    return made


def archive_of(name, kind=tarfile.REGTYPE, size=0):
    file, member = io.BytesIO(), tarfile.TarInfo(name)
    member.type, member.linkname, member.size = kind, "../outside", size
    with tarfile.open(fileobj=file, mode="w") as archive:
        archive.addfile(member, io.BytesIO(bytes(size)))
    file.seek(0)
    return file


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("../outside", tarfile.REGTYPE),
        ("in/../../outside", tarfile.DIRTYPE),
        ("{tmp}/outside", tarfile.REGTYPE),
        *(("odd", each) for each in (tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.CHRTYPE, tarfile.FIFOTYPE)),
    ],
)
def test_what_is_not_a_plain_file_inside_is_refused(tmp_path, folders, name, kind):
    with pytest.raises(SquadError, match="not a plain file"):
        blobs.unpack(archive_of(name.format(tmp=tmp_path), kind), str(folders[1]))
    assert sorted(tmp_path.rglob("*")) == sorted(folders)


def test_too_much_is_refused_in_both_directions(folders, monkeypatch):
    source, target = folders
    monkeypatch.setattr(limits, "BLOB_BYTES", 5000)
    (source / "big").write_bytes(bytes(5001))
    with pytest.raises(SquadError, match="over the limit"):
        blobs.pack(io.BytesIO(), b"{}", str(source), ["big"])
    with pytest.raises(SquadError, match="over the limit"):
        blobs.unpack(archive_of("big", size=5001), str(target))
    assert not list(target.iterdir())


async def test_files_travel_without_links_and_a_large_one_is_stored_once(server, folders):
    (source, target), connection = folders, Connection(Temporal(address=server.address), print)
    (source / "步骤/empty").mkdir(parents=True)
    (source / "步骤/run.sh").write_bytes(content := os.urandom(1_200_000))
    (source / "步骤/run.sh").chmod(0o4755)
    (source / "步骤/link").symlink_to(source)
    os.mkfifo(source / "步骤/pipe")
    first = await blobs.send(connection, LogPage(first=1), str(source), ["步骤", "absent"])
    second = await blobs.send(connection, LogPage(first=22), str(source), ["步骤"])
    assert first.pieces[0] != second.pieces[0] and first.pieces[1:4] == second.pieces[1:4]
    assert await blobs.receive(connection, second, LogPage, str(target)) == LogPage(first=22)
    assert sorted(os.listdir(target / "步骤")) == ["empty", "run.sh"]
    assert (target / "步骤/run.sh").read_bytes() == content
    assert (target / "步骤/run.sh").stat().st_mode & 0o7777 == 0o700


async def test_a_piece_that_is_gone_is_reported(server):
    with pytest.raises(SquadError, match="gone from the Temporal server"):
        await blobs.get(
            Connection(Temporal(address=server.address), print), Blob(pieces=("0" * 64,)), io.BytesIO()
        )
