"""Files as Windows editors save them read the same through the command line, or the cause is named."""

import json
from pathlib import Path

import pytest

from squad_core.model.errors import InvalidInput
from squad_tui.cli import main
from squad_tui.console import themes
from tests.runs import blueprint, step


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_a_role_reads_the_same_and_only_gbk_is_warned_of(tmp_path, capsys, encoding):
    (file := tmp_path / "role.json").write_text('{"key": "w",\r\n"name": "撰写报告"}\r\n', encoding)
    assert main(["role", "add", "-f", str(file), "--json"]) == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["name"] == "撰写报告"
    assert err.count(f"Warning: {file} is not UTF-8, and was read as GBK") == (encoding == "gbk")


def test_a_run_records_each_materials_encoding_and_names_the_doubtful(tmp_path, capsys, job):
    (notes := tmp_path / "notes").mkdir()
    for name, text, encoding in (
        ("a", "Müller", "utf-8"),
        ("b", "Müller", "utf-16"),
        ("c", "Müller", "cp1252"),
        ("d", "café", "utf-32"),
    ):
        (notes / name).write_text(text, encoding)
    assert main([*job(blueprint([step("a")])), "Work", "--materials", str(notes), "--json"]) == 0
    out, err = capsys.readouterr()
    index = json.loads(Path(json.loads(out)["folder"], "context/index.json").read_text())
    assert [each["encoding"] for each in index] == ["UTF-8", "UTF-16", "Windows-1252", None]
    guessed, unread = (line for line in err.splitlines() if line.startswith("Warning"))
    assert "material c is not UTF-8, and was read as Windows-1252" in guessed
    assert "material d gave no text" in unread and "Save it as UTF-8" in unread


def test_a_theme_in_utf_16_says_how_to_save_it(tmp_path):
    (file := tmp_path / "mine.toml").write_text("dark = true", "utf-16")
    with pytest.raises(InvalidInput, match="Save it as UTF-8"):
        themes.load(file)
