import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from textual.content import Content

from squad_tui.console.textual_private import wrap_as_panes_do
from squad_tui.console.widgets.markdown import markdown
from squad_tui.console.widgets.symbols import DOT, dotted
from squad_tui.console.widgets.text import fit, wrap

TEXTS = st.lists(st.sampled_from([*"ab 调研，（）。", "word", "👩‍💻", "❤️", "é"]), max_size=60).map("".join)


def plain(lines):
    return [line.plain.rstrip() for line in lines]


@given(TEXTS, st.integers(2, 30))
def test_wrapping_neither_overflows_nor_loses_a_character(text, width):
    lines = wrap(Content(text), width)
    assert "".join(line.plain for line in lines) == text
    assert all(cell_len(line) <= width for line in plain(lines))


@given(TEXTS, st.integers(1, 30))
def test_fitting_gives_exactly_the_width(text, width):
    assert cell_len(fit(Content(text), width).plain) == width


@pytest.mark.parametrize(
    "lines",
    [
        ["看 API 文", "档，再写。"],
        ["请先读一下", "README再写"],
        ["请先读一下", "【附录】"],
        ["先读一下a", "“附录”"],
        ["请先读附", "录……再写"],
        ["请先读附", "录?!好"],
    ],
)
def test_chinese_breaks_between_characters_but_not_inside_a_word_or_its_punctuation(lines):
    text = Content("".join(lines))
    assert plain(wrap(text, 11)) == lines
    wrap_as_panes_do()
    assert plain(text.wrap(11)) == lines, "A dialog's or a toast's text wraps as a pane's does."


@pytest.mark.parametrize("text", ["List<T> <b>x</b>", "&#27;[2J &amp;", "[a](http://b.test)", "[e]: f"])
def test_markdown_leaves_html_entities_and_links_as_text(text):
    assert plain(markdown(text, 80)) == [text]


def test_markdown_lists_hang_and_keep_their_numbers():
    assert plain(markdown("3. one two three\n   - four", 12)) == ["3. one two", "   three", "   • four"]


def test_a_table_too_wide_for_the_pane_loses_no_cell():
    table = "| alpha | beta | gamma |\n|-|-|-|\n| one | two | three |"
    assert plain(markdown(table, 40))[2] == "one    two   three"
    assert plain(markdown(table, 13)) == ["alpha: one", "beta: two", "gamma: three"]


@pytest.mark.parametrize("width", range(20, 42))
def test_a_narrow_table_breaks_no_number(width):
    table = "| Sales region | Last quarter | Target |\n|-|-|-|\n| East | 120,500 | $150,000.50 |"
    assert "$150,000.50" in "\n".join(plain(markdown(table, width)))


def test_markdown_nested_beyond_reason_still_shows():
    assert "deep" in "".join(plain(markdown(">" * 300 + "deep", 400)))


def test_dotted_parts_are_as_wide_as_their_text_after_the_dot_was_measured():
    assert DOT.cell_length == 3
    assert (dotted().cell_length, dotted("a", "b").cell_length) == (0, 5)
