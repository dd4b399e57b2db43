import os
import warnings

import pytest

from squad_core.files.user_files import decode, decode_text, read_definition
from squad_core.model import limits
from squad_core.model.errors import InvalidInput


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize(
    "text", ["", "你好", "你好，世界。", "use the的API", "名称,数量\n苹果,3\n", "!?#$%\x1b[0m"]
)
def test_every_encoding_reads_the_same(text, encoding):
    assert decode(text.replace("\n", "\r\n").encode(encoding), "It").text == text


@pytest.mark.parametrize(
    "data",
    [
        "市场 价格 a".encode()[1:],
        "市场".encode()[:-1],
        "naïve café\n".encode() + b"caf\xe9\n",
        b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
    ],
)
def test_damaged_mixed_and_binary_content_is_refused(data):
    with pytest.raises(InvalidInput, match="It is not text in one encoding"):
        decode(data, "It")


@pytest.mark.parametrize("ascii_lines", [0, 100_000])
@pytest.mark.parametrize(
    ("text", "codec", "name"),
    [
        ("café", "cp1252", "Windows-1252"),
        ("Müller", "cp1252", "Windows-1252"),
        ("“café” – €5", "cp1252", "Windows-1252"),
        ("設定ファイルを読み込む", "shift_jis", "Shift-JIS"),
        ("讀取設定檔案", "big5", "Big5"),
        ("설정 파일을 읽습니다", "euc_kr", "EUC-KR"),
        ("读取配置文件", "gbk", "GBK"),
    ],
)
def test_a_legacy_encoding_is_read_rightly_and_named_in_a_warning(text, codec, name, ascii_lines):
    text = "x = 1\n" * ascii_lines + text
    with pytest.warns(UserWarning, match=f"role.json is not UTF-8, and was read as {name}"):
        assert decode_text(text.encode(codec), "role.json").endswith(text[-30:])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_unicode_is_read_without_a_warning(encoding):
    with warnings.catch_warnings(action="error"):
        assert decode_text("Müller 系统".encode(encoding), "It") == "Müller 系统"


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
