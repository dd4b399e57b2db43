"""What a chart shows, read back from its SVG, and the charts that are refused."""

import base64
import datetime
from xml.etree import ElementTree

import pytest
import vl_convert

from squad_core import fonts
from squad_core.tables.charts import vega_lite
from squad_core.tables.requests import Chart
from squad_core.tables.sql import Rows


def words(kind, names, values, title="Sales", **more):
    spec = vega_lite(Chart(kind=kind, title=title, **more), Rows(names, values, more=False))
    svg = ElementTree.fromstring(vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]))
    return ["".join(each.itertext()) for each in svg.iterfind(".//{*}text")]


def test_bars_keep_the_order_of_the_query_and_show_their_figures():
    shown = words("bar", ["region", "Revenue"], [("West", 1523400.5), ("East", -980)])
    assert shown.index("West") < shown.index("East")
    assert {"Sales", "Revenue", "1,523,401", "−980"} <= set(shown)


def test_stacked_bars_show_their_totals():
    rows = [("Q1", "Online", 101), ("Q1", "Retail", 202)]
    assert {"Online", "Retail", "303"} <= set(words("stacked_bar", ["quarter", "channel", "n"], rows))


def test_a_line_has_months_and_percentages():
    rows = [(datetime.date(2024, month, 1), month / 8) for month in (3, 1, 2)]
    assert {"2024-01", "2024-03", "12.5%", "25.0%"} <= set(
        words("line", ["month", "Margin"], rows, percent=True)
    )


def test_years_have_no_thousands_mark():
    assert {"2023", "2024"} <= set(words("line", ["year", "n"], [(2023, 5), (2024, 6)]))


def test_a_pie_shows_shares():
    assert {"75.0%", "25.0%"} <= set(words("pie", ["region", "n"], [("East", 30), ("West", 10)]))


def test_a_scatter_chart_names_both_axes():
    assert {"Price", "Units"} <= set(words("scatter", ["Price", "Units"], [(1, 5), (2, 3)]))


def test_odd_names_stay_text():
    odd = ["a.b[0]", "'\"] + <b>", "{datum.y}"]
    assert set(odd) <= set(words("line", ["x", odd[0], odd[1]], [("one", 1, 2)], title=odd[2]))


def test_a_chart_is_a_png(folder):
    answered = folder.ask("SELECT 'a', 1", chart=Chart(kind="bar", title="Sales"))
    assert base64.b64decode(answered.png).startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("kind", "sql", "why"),
    [
        ("bar", "SELECT 'a', 1 WHERE false", "from 1 to 5,000 rows"),
        ("line", "SELECT range, 1 FROM range(5001)", "from 1 to 5,000 rows"),
        ("bar", "SELECT 'a', 'b' AS amount", "'amount' has 'b', which is not a number"),
        ("bar", "SELECT 1", "no numbers to draw"),
        ("bar", "SELECT 'a', range FROM range(2)", "'a' has more than one row"),
        ("bar", "SELECT range, 1 FROM range(41)", "Over 40 bars"),
        ("line", "SELECT 1, range::VARCHAR, 1 FROM range(9)", "Over 8 series"),
        ("pie", "SELECT range, 1 FROM range(9)", "Over 8 slices"),
        ("pie", "SELECT 'a', -1", "none of them negative"),
        ("scatter", "SELECT 'a', 1", "numbers in its first column"),
        ("bar", "SELECT '华东', 1", "fonts-noto-cjk"),
    ],
)
def test_a_chart_that_would_mislead_is_refused(folder, monkeypatch, kind, sql, why):
    monkeypatch.setattr(fonts, "chinese_font", lambda: "")
    assert why in folder.ask(sql, chart=Chart(kind=kind, title="Sales")).error


def test_the_legend_is_clear_of_the_figure_over_the_tallest_bar():
    rows = Rows(["region", "Q2", "Q3"], [("East", 120, 140), ("West", 98, 101)], more=False)
    scene = vl_convert.vegalite_to_scenegraph(vega_lite(Chart(kind="bar", title="Sales"), rows))
    marks = scene["scenegraph"]["items"][0]["items"]
    (legend,) = next(each["items"] for each in marks if each["role"] == "legend")
    figures = [item for each in marks if each["marktype"] == "text" for item in each["items"]]
    assert legend["y"] + legend["height"] < min(each["y"] + each["dy"] - each["fontSize"] for each in figures)
