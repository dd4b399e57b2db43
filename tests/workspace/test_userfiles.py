import os

import pytest

from squad_core.model import limits
from squad_core.model.errors import InvalidInput
from squad_core.workspace.userfiles import decode_text, read_definition


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize(
    "text", ["", "你好", "你好，世界。", "use the的API", "名称,数量\n苹果,3\n", "!?#$%\x1b[0m"]
)
def test_every_encoding_reads_the_same(text, encoding):
    assert decode_text(text.replace("\n", "\r\n").encode(encoding)) == text


def test_western_text_from_windows_is_read():
    assert decode_text("“café” – €5".encode("cp1252")) == "“café” – €5"


def test_binary_is_not_text():
    assert decode_text(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR") is None
    assert decode_text(bytes(range(1, 256))) is None


def test_a_definition_that_cannot_be_read_says_why(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "broken").write_text('{\n"key": }')
    (tmp_path / "large").touch()
    os.truncate(tmp_path / "large", limits.DEFINITION_BYTES + 1)
    reasons = {"gone": "not exist", "": "a folder", "pipe": "a pipe", "broken": "line 2", "large": "10 MB"}
    for name, why in reasons.items():
        with pytest.raises(InvalidInput, match=why):
            read_definition(tmp_path / name)


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("\n", "empty"),
        ("```json\n{}\n```", "code fence"),
        ("// mine\n{}", "comment"),
        ('{"a": 1,\n}', "trailing comma"),
        ('{"a"：1}', "'：' in place of"),
    ],
)
def test_common_slips_in_json_are_named(tmp_path, text, why):
    (tmp_path / "role.json").write_text(text)
    with pytest.raises(InvalidInput, match=f"not valid JSON: .*{why}"):
        read_definition(tmp_path / "role.json")
