"""Finding a font for Chinese."""

import sys
from pathlib import Path

import pytest

from squad_core.fonts import font_for
from squad_core.model.errors import InvalidInput


@pytest.fixture
def families(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """The file of families that fc-list prints."""
    (program := tmp_path / "fc-list").write_text('#!/bin/sh\nexec /bin/cat "$0.txt"\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sys, "platform", "linux")
    return tmp_path / "fc-list.txt"


def test_simplified_sans_is_chosen_over_the_japanese_cut(families: Path) -> None:
    families.write_text("Noto Sans CJK JP\nNoto Serif CJK SC\nNoto Sans CJK SC\n")
    assert font_for("华东") == "Noto Sans CJK SC"


def test_any_chinese_font_will_do(families: Path) -> None:
    families.write_text("AR PL UMing CN\n")
    assert font_for("华东") == "AR PL UMing CN"


def test_only_chinese_text_needs_the_font(families: Path) -> None:
    families.write_text("")
    assert font_for("Café — 9.2%") == ""
    with pytest.raises(InvalidInput, match="fonts-noto-cjk"):
        font_for("Sales in 华东")
