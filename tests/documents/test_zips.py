import pytest

from squad_core.documents.materials import gather, preview, survey
from squad_core.model import limits
from squad_core.model.errors import InvalidInput
from tests.documents.documents import pdf, zipped
from tests.repositories import write
from tests.storage.test_secret_files import TOKEN


def read(tmp_path, data):
    sources = survey([write(tmp_path / "in", {"all.zip": data}) / "all.zip"])
    materials = gather(sources, tmp_path / "context")
    assert [each.problem for each in preview(sources)] == [each.problem for each in materials]
    return {each.path.removeprefix("all.zip/"): each.problem for each in materials}


def test_a_zip_is_a_folder_that_nothing_can_leave(tmp_path):
    names = ["../../up.txt", "/root.txt", "a\\b.txt", "a/B.txt", "a", "d/", "__MACOSX/._a", ".git/config"]
    found = read(tmp_path, zipped(dict.fromkeys(names, "text") | {"p.pdf": pdf(["One"])}))
    assert found == dict.fromkeys(["up.txt", "root.txt", "a/b.txt", "a/B-2.txt", "a-2", "p.pdf"], "")
    assert (tmp_path / "context/materials_text/all.zip/p.pdf").read_text() == "[page 1]\nOne\n"


@pytest.mark.parametrize("codec", ["gbk", "utf-8"])
def test_names_are_as_their_owner_saw_them(tmp_path, codec):
    name = "销售数据/年度报告.txt".encode(codec)
    data = zipped({"x" * len(name): "text"}).replace(b"x" * len(name), name)
    assert read(tmp_path, data) == {"销售数据/年度报告.txt": ""}


def test_secrets_in_a_zip_are_withheld_even_if_it_was_named(tmp_path):
    secret = {".env": "a", ".ssh/config": "a", "notes.txt": TOKEN, "setup.pdf": pdf([TOKEN])}
    found = read(tmp_path, zipped(secret | {"ok.txt": "a"}))
    assert {name for name, problem in found.items() if "withheld" in problem} == set(secret)
    assert [each.name for each in (tmp_path / "context").rglob("*.*") if each.is_file()] == ["ok.txt"] * 2


def test_what_cannot_be_unpacked_says_why_and_the_rest_go_on(tmp_path):
    data = bytearray(
        zipped({"bad.txt": "text", "inner.zip": zipped({"a": "a"}), "ok.txt": "a", "locked.txt": "a"})
    )
    data[data.index(b"bad.txt") + 8] ^= 0xFF
    data[data.rindex(b"PK\x01\x02") + 8] |= 1
    found = read(tmp_path, bytes(data))
    assert "cannot be unpacked" in found["bad.txt"] and "inside a zip" in found["inner.zip"]
    assert "encrypted" in found["locked.txt"] and not found["ok.txt"]
    assert "cannot be unpacked" in read(tmp_path / "cut", bytes(data[:50]))["all.zip"]


def test_the_limits_hold_before_anything_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MATERIAL_BYTES", 1000)
    assert "Unpacked, it is larger" in read(tmp_path, zipped({"a": "a" * 600, "b": "b" * 600}))["all.zip"]
    monkeypatch.setattr(limits, "MATERIALS", 1)
    with pytest.raises(InvalidInput, match="limit of 1 files"):
        read(tmp_path, zipped({"a": "a", "b": "b"}))
