"""How a diff is drawn."""

import pytest

from squad_core.model.diffs import parse_diff
from squad_tui.console.panes.diff_rows import DiffRows


def rows(body, name="a.py", header="", start=1, width=100, two_columns=False):
    hunk = f"@@ -{start} +{start} @@\n{body}" * bool(body)
    diff = DiffRows(parse_diff(f"diff --git a/{name} b/{name}\n{header}{hunk}"))
    diff.lay_out(two_columns)
    flow = diff.flow(width)
    return [line for index in range(flow.count) for line in flow.item(index)]


def words(lines):
    return [" ".join(line.plain.split()) for line in lines]


def styled(line, style):
    return "".join(line.plain[span.start : span.end] for span in line.spans if style in span.style)


@pytest.mark.parametrize(
    ("old", "new", "marked"),
    [
        ("return a - b", "return a + b", ["-", "+"]),
        ("# 总价含税", "# 总价不含税", ["", "不"]),
        ("x = 1\r", "x = 1", ["␍", ""]),
        ("\tx = 1", "    x = 1", ["→   ", ""]),
        ("import os", "raise SystemExit", ["", ""]),
    ],
)
def test_the_words_that_changed_are_marked(old, new, marked):
    assert [styled(line, "24%") for line in rows(f"-{old}\n+{new}\n")[2:]] == marked


def test_two_columns_put_a_changed_line_beside_its_old_self():
    lines = rows(" top\r\n-total = a + b\r\n+check(a)\r\n+total = a + b + c\r\n", start=9, two_columns=True)
    assert words(lines[2:]) == [
        "9 top │ 9 top",
        "│ 10 + check(a)",
        "10 - total = a + b │ 11 + total = a + b + c",
    ]


@pytest.mark.parametrize(
    ("name", "body", "keywords"),
    [
        ("a.py", '+def f():\n+    """if\n+    else"""\n+    return 1\n', "defreturn"),
        ("a.py", ' not code.\n """\n+return 1\n', "return"),
        ("a.py", ' def f():\n     """\n+    if\n     """\n', "def"),
        ("a.c", "  * if it is\n  */\n+return 1;\n", "return"),
        ("a.unknown", "+return 1\n", ""),
    ],
)
def test_code_is_colored_even_where_a_hunk_begins_in_a_comment(name, body, keywords):
    assert "".join(styled(line, "$accent") for line in rows(body, name, start=50)[2:]) == keywords


@pytest.mark.parametrize(
    ("header", "shown"),
    [
        ("old mode 100644\nnew mode 100755\n", ["M a.py", "Now executable"]),
        ('rename from o\nrename to "n\\t\\033"\n', ["R n␉␛", "Renamed from o"]),
        (
            "new file mode 100644\nBinary files /dev/null and b/a.py differ\n",
            ["A a.py", "Binary file, not shown"],
        ),
        ("deleted file mode 100644\n", ["D a.py", "Empty file"]),
        ("index 1..2\n\n… The diff goes on.\n", ["M a.py", "… The diff goes on."]),
    ],
)
def test_a_change_without_lines_is_told_in_words(header, shown):
    assert words(rows("", header=header)) == shown


@pytest.mark.parametrize("two_columns", [False, True])
@pytest.mark.parametrize("width", [24, 41, 80, 151])
def test_long_and_wide_lines_lose_no_character_and_fill_the_width(width, two_columns):
    text = "\t宽字符，" * 20 + "\x1b[2J[bold]" + "x" * 90
    lines = rows(f"-old\n+{text}\n", "目录/" * 30 + "a.py", width=width, two_columns=two_columns)
    assert {line.cell_length for line in lines} == {width}
    shown = "".join(line.plain.rpartition("│")[2] for line in lines)
    assert "".join(shown.split()).endswith("".join(text.replace("\x1b", "␛").split()))


def test_only_rows_near_the_screen_are_drawn():
    diff = DiffRows(parse_diff("diff --git a/a.py b/a.py\n@@ -0,0 +1,20000 @@\n" + "+x = 1\n" * 20_000))
    diff.lay_out(False)
    flow = diff.flow(80)
    flow.settle(flow.count - 1, 40)
    assert words([flow[len(flow) - 1]]) == ["20000 + x = 1"]
    assert sum(map(flow.wrapped, range(flow.count))) < 100
