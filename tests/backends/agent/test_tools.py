import re

import pytest

from tests.model_server import calls, error


@pytest.fixture
def call(bench, play):
    async def call(name, role=None, **arguments):
        for stored in bench.root.glob("checkpoints/*"):
            stored.unlink()
        _, requests = await play([calls((name, arguments)), "ok"], role)
        return requests[1].results[0]

    return call


@pytest.mark.parametrize(
    "path", ["../../secret", "{root}/secret", "link", "up/secret", "materials/../../secret"]
)
async def test_no_path_leaves_the_scope(bench, call, path):
    (bench.root / "secret").write_text("hush")
    (bench.folder / "link").symlink_to(bench.root / "secret")
    (bench.folder / "up").symlink_to(bench.root)
    path = path.format(root=bench.root)
    assert "leads out" in await call("read_file", path=path)
    assert "leads out" in await call("write_file", path=path, content="x")
    assert "leads out" in await call("search_files", path=path, pattern="h")
    assert await call("search_files", pattern="hush") == "Nothing matches."
    assert (bench.root / "secret").read_text() == "hush"


@pytest.mark.parametrize(
    "path", ["TASK.md", "agents.MD", "execution.log", "inputs/a", "x/../inbox/a", "materials/a"]
)
async def test_what_a_step_was_given_is_read_only(call, path):
    assert "read-only" in await call("write_file", path=path, content="x")


async def test_a_reading_role_writes_only_its_own_outputs(bench, call):
    assert "may not write" in await call("write_file", {"tool_profile": "read"}, path="a.txt", content="x")
    await call("write_file", {"tool_profile": "read"}, path="./output.md", content="x")
    assert (bench.read("output.md"), (bench.folder / "a.txt").exists()) == ("x", False)


async def test_materials_are_listed_searched_and_read_in_pages(bench, call):
    text = "".join(f"第 {number} 行 Line\n" for number in range(1, 2000))
    (bench.materials / "a.txt").write_text(text)
    assert "materials/a.txt" in await call("list_files")
    assert await call("search_files", pattern="第 12 行 line$") == "materials/a.txt:12: 第 12 行 Line\n"
    first = await call("read_file", path="materials/a.txt")
    offset = int(re.search(r"offset=(\d+)", first)[1])
    assert first.endswith(
        f"第 {offset - 1} 行 Line\n[Lines 1-{offset - 1} of 1999. Go on with offset={offset}.]"
    )
    last = await call("read_file", path="materials/a.txt", offset=1999, limit=5)
    assert last == "1999\t第 1999 行 Line\n[Lines 1999-1999 of 1999.]"


async def test_no_pattern_can_freeze_a_search(bench, call):
    (bench.folder / "a").write_text("a" * 300 + "!")
    assert await call("search_files", pattern="^(a+)+$") == "Nothing matches."
    assert "not a usable" in await call("search_files", pattern="(")


@pytest.mark.parametrize(
    ("before", "edit", "after"),
    [
        ("a\r\nb\r\nc\r\n", {"old_str": "a\nb", "new_str": "x\n\\1"}, "x\r\n\\1\r\nc\r\n"),
        ("a\r\nb", {"old_str": "\nb", "new_str": ""}, "a"),
        ("\ufeffa\r\n", {"command": "insert_at_line", "line": 1, "new_str": "x"}, "\ufeffx\r\na\r\n"),
        ("a\nb", {"command": "insert_at_line", "line": 3, "new_str": "x"}, "a\nb\nx"),
    ],
)
async def test_an_edit_keeps_line_endings(bench, call, before, edit, after):
    (bench.folder / "f").write_bytes(before.encode())
    await call("edit_file", path="f", **edit)
    assert bench.read("f") == after


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        ({"old_str": "a"}, "lines 1 and 3"),
        ({"old_str": "z"}, "is not in"),
        ({"command": "insert_at_line", "line": 9}, "from 1 to 4"),
    ],
)
async def test_an_edit_that_does_not_fit_says_why_and_changes_nothing(bench, call, edit, said):
    (bench.folder / "f").write_text("a\nb\na\n")
    assert said in await call("edit_file", path="f", new_str="x", **edit)
    assert bench.read("f") == "a\nb\na\n"


@pytest.mark.parametrize(("codec", "mark"), [("gbk", ""), ("utf-16-le", "\ufeff"), ("utf-16-be", "\ufeff")])
async def test_a_file_in_another_encoding_is_read_searched_and_edited_in_it(bench, call, codec, mark):
    (file := bench.folder / "a.c").write_bytes(f"{mark}// 市场\r\nint a;\r\n".encode(codec))
    assert await call("read_file", path="a.c") == "1\t// 市场\n2\tint a;\n"
    assert await call("search_files", pattern="市场") == "a.c:1: // 市场\n"
    await call("edit_file", path="a.c", old_str="int a;", new_str="// 价格\nint b;")
    assert file.read_bytes() == f"{mark}// 市场\r\n// 价格\r\nint b;\r\n".encode(codec)


async def test_the_output_may_be_named_in_any_letter_case(bench, call):
    await call("write_file", {"tool_profile": "read"}, path="Output.md", content="The report")
    assert await call("read_file", path="OUTPUT.md") == f"1\t{bench.read('output.md')}\n" == "1\tThe report\n"


@pytest.mark.parametrize("ascii_lines", [0, 200_000])
@pytest.mark.parametrize(
    ("codec", "old", "new"),
    [
        ("cp1252", "Müller", "Größe – 5 €"),
        ("shift_jis", "設定を表示する", "ソースの一覧"),
        ("big5", "讀取設定檔案", "許多功能"),
        ("euc_kr", "설정 파일을 읽습니다", "목록"),
        ("gbk", "读取配置文件", "价格"),
    ],
)
async def test_new_text_takes_a_legacy_files_encoding_or_is_refused(
    bench, call, codec, old, new, ascii_lines
):
    start = "x = 1\n" * ascii_lines + f"# {old}\r\n"
    (file := bench.folder / "a.py").write_bytes(f"{start}a = 1\n".encode(codec))
    assert await call("search_files", pattern=old, path="a.py") == f"a.py:{ascii_lines + 1}: # {old}\n"
    await call("edit_file", path="a.py", old_str="a = 1", new_str=f"# {new}")
    assert file.read_bytes() == (edited := f"{start}# {new}\n".encode(codec))
    assert f"\t# {old}\n{ascii_lines + 2}\t# {new}\n" in await call(
        "read_file", path="a.py", offset=ascii_lines + 1
    )
    assert "which has no '🙂'" in await call("edit_file", path="a.py", old_str=new, new_str="🙂")
    assert file.read_bytes() == edited


async def test_an_edit_keeps_a_characters_other_spelling(bench, call):
    line = "# 担当者の名前は".encode("cp932") + b"\xfb\xfc\n"
    (file := bench.folder / "a.py").write_bytes(line + b"a = 1\n" + line)
    await call("edit_file", path="a.py", old_str="a = 1", new_str="a = 22")
    assert file.read_bytes() == line + b"a = 22\n" + line


async def test_a_file_of_mixed_encodings_is_read_as_far_as_it_goes_and_not_edited(bench, call):
    (file := bench.folder / "a.py").write_bytes(mixed := "# 市场\n".encode() + b"# caf\xe9\na = 1\n")
    assert await call("read_file", path="a.py") == "1\t# 市场\n2\t# caf\ufffd\n3\ta = 1\n"
    assert "not text in one encoding" in await call("edit_file", path="a.py", old_str="1", new_str="é")
    assert file.read_bytes() == mixed


async def test_a_line_longer_than_a_page_is_read_on_from_its_column(bench, call):
    (bench.folder / "f").write_text("a" * 16_000 + "rest\nb")
    assert (await call("read_file", path="f")).endswith("offset=1, column=16001.]")
    assert await call("read_file", path="f", column=16_001) == "1\trest\n2\tb\n"


async def test_a_search_takes_context_case_and_a_glob(bench, call):
    for name in ("a.py", "a.txt"):
        (bench.folder / name).write_text("Pin\nb\nc\npin\ne\nPin\n")
    found = await call("search_files", pattern="Pin", glob="*.py", context=1, case_sensitive=True)
    assert found == "a.py:1: Pin\na.py-2- b\n--\na.py-5- e\na.py:6: Pin\n"


async def test_a_listing_takes_a_glob_and_sums_up_what_is_below_its_depth(bench, call):
    (bench.folder / "a/b").mkdir(parents=True)
    for name in ("a/x.py", "a/b/y.py", "a/b/z.py", "a/b/z.txt"):
        (bench.folder / name).write_text("1")
    assert await call("list_files", path="a", glob="*.py", depth=1) == "a/b/ (2 files)\na/x.py (1 bytes)\n"


async def test_an_edit_shows_its_lines_and_a_near_miss_shows_the_difference(bench, call):
    (bench.folder / "f").write_text("if a:\n\treturn a\n")
    missed = await call("edit_file", path="f", old_str="if a:\n    return a", new_str="")
    assert "Line 2 differs only in spaces or tabs. The file has '\\treturn a'" in missed
    edited = await call("edit_file", path="f", old_str=" a", new_str=" b", replace_all=True)
    assert edited == "Edited f in 2 places.\n1\tif b:\n2\t\treturn b"


async def test_a_checklist_names_its_next_item(call):
    assert await call("todo", items=["Read", "Mend"], done=1) == "1 of 2 done. Next: Mend"
    assert "from 0 to 1" in await call("todo", items=["Read"], done=2)


@pytest.mark.parametrize(("vision", "refusals"), [(True, []), (None, []), (True, [error(400)])])
async def test_an_image_goes_only_to_a_model_that_takes_it(bench, play, vision, refusals):
    (bench.folder / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n\0")
    script = [calls(("read_file", {"path": "a.png"})), *refusals, "ok"]
    _, requests = await play(script, provider={"vision": vision})
    last = str(requests[-1].messages[-1])
    assert ("data:image/png;base64,iVBOR" if vision and not refusals else "it is not shown") in last


async def test_a_private_key_stays_out_of_the_log_among_line_numbers_and_in_a_hunk(bench, play):
    body = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"
    key = f"-----BEGIN PRIVATE KEY-----\n{body}\n{body}\n-----END PRIVATE KEY-----\n"
    edit = {"path": "k", "old_str": key, "new_str": "gone"}
    await play(
        [
            calls(
                ("write_file", {"path": "k", "content": key}),
                ("read_file", {"path": "k"}),
                ("edit_file", edit),
            ),
            "ok",
        ]
    )
    assert bench.read("k") == "gone" and body not in bench.read("execution.log")
