import hashlib
import os
import sys
import tracemalloc

import pytest

from squad_core.documents.materials import gather, preview, survey
from squad_core.model import limits
from squad_core.model.errors import InvalidInput
from tests.repositories import write


def test_files_are_copied_exactly_and_their_text_is_extracted(tmp_path):
    gbk = "市场\r\n".encode("gbk")
    files = {"a/notes.txt": gbk, "logo.png": b"\x89PNG\0", "paper.PDF": b"%PDF-1.4", "empty": b""}
    sources = survey([write(tmp_path / "in", files)])
    context = tmp_path / "context"
    materials = gather(sources, context)
    assert materials == preview(sources)
    assert {each.path: (context / "materials" / each.path).read_bytes() for each in materials} == files
    (notes,) = (each for each in materials if not each.problem)
    assert (notes.size, notes.sha256) == (len(gbk), hashlib.sha256(gbk).hexdigest())
    assert (context / "materials_text" / notes.text_path).read_bytes() == "市场\n".encode()


def test_namesakes_do_not_collide_and_a_repeated_path_counts_once(tmp_path):
    write(tmp_path, {"a/x.md": b"1", "b/X.md": b"2", "a/docs/y": b"3", "b/docs/y": b"4"})
    paths = [tmp_path / name for name in ("a/x.md", "b/X.md", "a/docs", "b/docs", "a/x.md")]
    materials = gather(survey(paths), tmp_path / "context")
    assert [each.path for each in materials] == ["x.md", "X-2.md", "docs/y", "docs-2/y"]


def test_links_out_special_files_git_and_the_data_directory_are_not_read(tmp_path):
    write(tmp_path, {"private": b"x", "in/a": b"a", "in/.git/config": b"x", "in/data/config.toml": b"x"})
    folder = tmp_path / "in"
    links = {"out": "../private", "same": "a", "loop": ".", "keys": "data/config.toml", "dead": "gone"}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    os.mkfifo(folder / "pipe")
    materials = gather(survey([folder], exclude=folder / "data"), tmp_path / "context")
    assert sorted(os.listdir(tmp_path / "context/materials")) == ["a", "same"]
    problems = {each.path: each.problem for each in materials if each.problem}
    assert set(problems) == {"out", "loop", "keys", "dead", "pipe"}
    assert "out of the folder" in problems["out"]


def test_a_file_that_vanishes_is_reported_and_the_rest_go_on(tmp_path):
    sources = survey([write(tmp_path / "in", {"a": b"a", "b": b"b"})])
    (tmp_path / "in/a").unlink()
    gone, kept = gather(sources, tmp_path / "context")
    assert "does not exist" in gone.problem
    assert kept.text_path == "b"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_that_are_not_utf8_can_be_stored(tmp_path):
    names = [b"\xff.txt", b"\xfe.txt", b"\xff" * 250, b"line\nbreak"]
    folder = write(tmp_path / "in", {os.fsdecode(name): b"x" for name in names})
    materials = gather(survey([folder]), tmp_path / "context")
    assert len({each.model_dump_json() for each in materials if each.text_path}) == 4


def test_a_missing_path_and_the_limits_are_refused(tmp_path, monkeypatch):
    with pytest.raises(InvalidInput, match="gone cannot be used"):
        survey([tmp_path / "gone"])
    write(tmp_path, {"a": b"", "b": b""})
    monkeypatch.setattr(limits, "MATERIALS", 1)
    with pytest.raises(InvalidInput, match="limit of 1 files"):
        survey([tmp_path])
    os.truncate(tmp_path / "a", limits.MATERIAL_BYTES + 1)
    with pytest.raises(InvalidInput, match="200 MB"):
        survey([tmp_path / "a"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_a_long_text_is_read_in_pieces_and_its_last_line_decides_the_encoding(tmp_path, encoding):
    text = "id,name\n" * 1_000_000 + "1,市场\n"
    sources = survey([write(tmp_path / "in", {"rows.csv": text.replace("\n", "\r\n").encode(encoding)})])
    tracemalloc.start()
    try:
        gather(sources, tmp_path / "context")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < sources[0].size / 2
    assert (tmp_path / "context/materials_text/rows.csv").read_bytes() == text.encode()


def test_a_folders_secrets_are_read_only_when_named_and_its_clutter_is_left_out(tmp_path):
    names = (".env", ".env.example", ".ssh/key", ".DS_Store", "~$report.docx")
    given = write(tmp_path / "in", dict.fromkeys(names, b"text") | {"sales.xlsx": b"PK\0"})
    problems = {each.path: each.problem for each in gather(survey([given]), tmp_path / "context")}
    assert sorted(problems) == [".env", ".env.example", ".ssh", "sales.xlsx"]
    assert "secrets" in problems[".env"] and "not a workbook" in problems["sales.xlsx"]
    assert sorted(os.listdir(tmp_path / "context/materials")) == [".env.example", "sales.xlsx"]
    assert preview(survey([given / ".env"]))[0].text_path == ".env"


def test_a_name_that_the_run_already_has_gets_a_number(tmp_path):
    given = write(tmp_path / "in", {"a.md": b"1", "docs/b.md": b"2", "c.md": b"3"})
    taken = ["A.md", "a-2.md", "docs/b.md"]
    assert [each.name for each in survey([given], taken=taken)] == ["a-3.md", "c.md", "docs-2/b.md"]
    assert [each.name for each in survey([given / "a.md"], taken=taken)] == ["a-3.md"]
