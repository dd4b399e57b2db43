"""Draws a query's rows as a PNG. The Vega-Lite is ours, and the rows reach it only as values."""

import datetime
import math
import textwrap
import unicodedata
from collections.abc import Iterable
from decimal import ROUND_HALF_UP, Decimal, localcontext
from typing import NamedTuple

import vl_convert
from pydantic import JsonValue

from squad_core.fonts import font_for
from squad_core.model.errors import InvalidInput
from squad_core.tables.requests import Chart
from squad_core.tables.sql import Rows, shown

MOST_POINTS = 5000
_MOST_BARS, _MOST_SLICES, _MOST_LABELLED = 40, 8, 24
_WIDTH, _HEIGHT = 560, 280
_SCALE, _PPI = 0.68, 260
"""In print, a chart is then about as wide as a page's text."""
_CHARACTER_WIDTH = 6.6
_COLOURS: list[JsonValue] = [
    "#2F6690",
    "#E08E2B",
    "#4C9F70",
    "#C8553D",
    "#7A6AAE",
    "#5BB4CF",
    "#8C6D4F",
    "#9AA3AB",
]
_INK, _MUTED, _GRID = "#1F2933", "#52606D", "#E4E7EB"
_SHAPE = "Select the labels first, then a column of numbers for each series; or a label, a series' name and a number."
_Spec = dict[str, JsonValue]


class _Point(NamedTuple):
    x: object
    series: str
    y: float


def draw(chart: Chart, rows: Rows) -> bytes:
    return vl_convert.vegalite_to_png(vega_lite(chart, rows), scale=_SCALE, ppi=_PPI, allowed_base_urls=[])


def vega_lite(chart: Chart, rows: Rows) -> _Spec:
    points = _points(rows)
    texts = (f"{each.x}{each.series}" for each in points)
    chinese = font_for("".join([chart.title, chart.x_title, chart.y_title, *rows.names, *texts]))
    if chart.kind == "scatter":
        chart = chart.but(x_title=chart.x_title or rows.names[0])
    if len(rows.names) == 2 or _names_its_series(rows):
        chart = chart.but(y_title=chart.y_title or rows.names[-1])
    kinds = {"bar": _bars, "stacked_bar": _bars, "line": _lines, "pie": _pie, "scatter": _scatter}
    title: list[JsonValue] = [
        *textwrap.wrap(chart.title, 66 * len(chart.title) // max(1, _width(chart.title)) or 1)
    ]
    words: _Spec = {"labelFontSize": 12, "labelColor": _MUTED, "titleFontSize": 12, "titleColor": _MUTED}
    return {
        "title": {"text": title, "anchor": "start", "fontSize": 16, "color": _INK, "offset": 14},
        "width": _WIDTH,
        "height": _HEIGHT,
        "padding": 14,
        "background": "white",
        "config": {
            "font": chinese or "Liberation Sans",
            "view": {"stroke": None},
            "mark": {"color": _COLOURS[0]},
            "text": {"color": _INK, "fontSize": 11},
            "range": {"category": _COLOURS},
            "axis": words
            | {"titleFontWeight": "normal", "gridColor": _GRID, "ticks": False, "labelPadding": 6},
            # The offset clears the figure above a bar that reaches the top of the axis.
            "legend": words | {"orient": "top", "title": None, "labelLimit": 260, "columns": 4, "offset": 24},
        },
        **kinds[chart.kind](chart, points),
    }


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def _names_its_series(rows: Rows) -> bool:
    return len(rows.names) == 3 and any(isinstance(row[1], str) for row in rows.values)


def _points(rows: Rows) -> list[_Point]:
    if not rows.values or rows.more:
        raise InvalidInput(f"A chart needs from 1 to {MOST_POINTS:,} rows. Check the query with query_data.")
    is_long = _names_its_series(rows)
    found = [
        (row[0], series, value)
        for row in rows.values
        for series, value in (
            [(shown(row[1]), row[2])] if is_long else zip(rows.names[1:], row[1:], strict=True)
        )
        if value is not None
    ]
    for _, series, value in found:
        if not (_is_number(value) and math.isfinite(float(str(value)))):
            raise InvalidInput(f"{series!r} has {shown(value)[:60]!r}, which is not a number. {_SHAPE}")
    if not found:
        raise InvalidInput(f"The rows have no numbers to draw. {_SHAPE}")
    points = [_Point(x, series, float(str(value))) for x, series, value in found]
    if len(_distinct(each.series for each in points)) > len(_COLOURS):
        raise InvalidInput(f"Over {len(_COLOURS)} series cannot be told apart. Put the small ones together.")
    return points


def _distinct(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(texts))


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in text)


def _labels(points: list[_Point]) -> list[str]:
    """Each point's label. Dates that all start a month are months."""
    dates = [each.x for each in points if isinstance(each.x, datetime.date)]
    pattern = ""
    if len(dates) == len(points) and all(each.timetuple()[3:6] == (0, 0, 0) for each in dates):
        pattern = "%Y-%m" if all(each.day == 1 for each in dates) else "%Y-%m-%d"
    labels = [f"{each.x:{pattern}}" if pattern else shown(each.x) for each in points]
    seen = set()
    for label, point in zip(labels, points, strict=True):
        if (label, point.series) in seen:
            raise InvalidInput(
                f"{label!r} has more than one row. GROUP BY the label, or make the series' name text."
            )
        seen.add((label, point.series))
    return labels


def _figures(values: list[float], percent: bool) -> list[str]:
    """All with the same decimals: as many as the largest deserves, unless they would be zeros."""
    exact = [Decimal(shown(each)) * (100 if percent else 1) for each in values]
    size = max(map(abs, exact)).adjusted()
    deserved = 1 if percent else 0 if size > 2 else 1 if size == 2 else max(2, 1 - size)
    needed = max(-int(each.normalize().as_tuple().exponent) for each in exact)
    with localcontext(rounding=ROUND_HALF_UP):
        return [
            f"{each:,.{max(0, min(deserved, needed))}f}".replace("-", "−") + "%" * percent for each in exact
        ]


def _value_axis(chart: Chart, *, zero: bool) -> _Spec:
    axis: _Spec = {"format": "~%" if chart.percent else ",~f", "domain": False, "tickCount": 5}
    scale: _Spec = {} if zero else {"zero": False, "padding": 20, "nice": False}
    axis |= {
        "labelFlush": False,
        "gridColor": {"condition": {"test": "datum.value === 0", "value": _MUTED}, "value": _GRID},
    }
    return {
        "field": "y",
        "type": "quantitative",
        "title": chart.y_title or None,
        "axis": axis,
        "scale": scale,
    }


def _colour(points: list[_Point]) -> _Spec:
    series = _distinct(each.series for each in points)
    colour: _Spec = {"field": "series", "type": "nominal", "scale": {"domain": [*series]}}
    return colour if len(series) > 1 else colour | {"legend": None}


def _bars(chart: Chart, points: list[_Point]) -> _Spec:
    labels, series = _labels(points), _distinct(each.series for each in points)
    groups, stacked = _distinct(labels), chart.kind == "stacked_bar" and len(series) > 1
    if len(groups) > _MOST_BARS:
        raise InvalidInput(f"Over {_MOST_BARS} bars cannot be read. Take the largest, or draw a line.")
    bars = len(groups) * (1 if stacked else len(series))
    crowded = max(map(_width, groups)) * _CHARACTER_WIDTH > _WIDTH / len(groups) - 6
    in_time = all(each[:1].isdigit() for each in groups)
    flat = crowded and not in_time
    across, along = ("y", "x") if flat else ("x", "y")
    figures = _figures([each.y for each in points], chart.percent)
    values: list[JsonValue] = [
        {"x": label, "series": each.series, "order": series.index(each.series), "y": each.y, "figure": figure}
        for label, each, figure in zip(labels, points, figures, strict=True)
    ]
    axis: _Spec = {"labelAngle": -45 if crowded and not flat else 0, "labelLimit": 260, "domain": False}
    gaps: _Spec = {"paddingInner": 0.3 if len(groups) > 2 else 0.5, "paddingOuter": 0.2}
    category: _Spec = {"field": "x", "type": "nominal", "sort": None, "axis": axis, "scale": gaps}
    encoding: _Spec = {
        across: category | {"title": chart.x_title or None},
        along: _value_axis(chart, zero=True),
    }
    if len(series) > 1 and not stacked:
        encoding[f"{across}Offset"] = {"field": "order", "type": "ordinal"}
    layers: list[JsonValue] = [
        {"mark": "bar", "encoding": {"color": _colour(points), "order": {"field": "order"}}}
    ]
    room = _WIDTH / bars * (1 if stacked or len(series) == 1 else 0.75)
    if not stacked and (flat or (bars <= _MOST_LABELLED and max(map(len, figures)) * 5.8 <= room)):
        layers += [_figure_layer(flat, negative) for negative in (False, True)]
    elif stacked and all(each.y >= 0 for each in points) and (flat or max(map(len, figures)) * 7 <= room):
        sums = [
            sum(each.y for label, each in zip(labels, points, strict=True) if label == group)
            for group in groups
        ]
        tops = zip(groups, sums, _figures(sums, chart.percent), strict=True)
        totals: list[JsonValue] = [{"x": group, "y": y, "figure": figure} for group, y, figure in tops]
        layers.append(_figure_layer(flat, negative=False) | {"data": {"values": totals}})
    size: _Spec = {"width": _WIDTH - 120, "height": max(120, len(groups) * 12 + bars * 16)} if flat else {}
    if any(each.y < 0 for each in points):
        # Room for the figure, so that it does not run into the labels.
        encoding[along] = _value_axis(chart, zero=True) | {"scale": {"padding": 50 if flat else 16}}
    return {"data": {"values": values}, "encoding": encoding, "layer": layers, **size}


def _figure_layer(flat: bool, negative: bool) -> _Spec:
    place: _Spec = (
        {"align": "right" if negative else "left", "dx": -4 if negative else 4}
        if flat
        else {"baseline": "top" if negative else "bottom", "dy": 4 if negative else -4}
    )
    return {
        "transform": [{"filter": f"datum.y {'<' if negative else '>='} 0"}],
        "mark": {"type": "text", **place},
        "encoding": {"text": {"field": "figure"}},
    }


def _lines(chart: Chart, points: list[_Point]) -> _Spec:
    labels = _labels(points)
    places = [_place(each.x) for each in points]
    x: _Spec = {"field": "x", "title": chart.x_title or None}
    axis: _Spec = {"labelAngle": 0, "grid": False, "labelOverlap": True, "labelSeparation": 10}
    xs: list[JsonValue] = [*labels]
    if None in places:
        groups = _distinct(labels)
        # A query with no ORDER BY gives its months in any order.
        if all(each[:4].isdigit() and len(each) == len(groups[0]) for each in groups):
            groups.sort()
        x |= {"type": "ordinal", "scale": {"domain": [*groups], "padding": 0.4}, "axis": axis}
    else:
        # Dates and numbers are placed by their value, so that a gap in them shows.
        xs = [*places]
        ticks = _ticks(
            dict(sorted((place or 0.0, label) for place, label in zip(places, labels, strict=True)))
        )
        at: list[JsonValue] = [place for place, _ in ticks]
        axis |= {"values": at, "labelExpr": f"{[label for _, label in ticks]}[indexof({at}, datum.value)]"}
        x |= {
            "type": "quantitative",
            "scale": {"zero": False, "nice": False, "padding": 24},
            "axis": axis | {"labelFlush": False},
        }
    figures, count = _figures([each.y for each in points], chart.percent), len(_distinct(labels))
    values: list[JsonValue] = [
        {
            "x": place,
            "series": each.series,
            "y": each.y,
            "figure": figure,
            "dy": 14 if _dips(points, at) else -12,
        }
        for at, (place, each, figure) in enumerate(zip(xs, points, figures, strict=True))
    ]
    mark: _Spec = {
        "type": "line",
        "strokeWidth": 2.2 if count <= 60 else 1.3,
        "point": count <= _MOST_LABELLED,
    }
    layers: list[JsonValue] = [{"mark": mark, "encoding": {"color": _colour(points)}}]
    if count == len(points) and count * (max(map(len, figures)) + 2) * _CHARACTER_WIDTH <= _WIDTH:
        text: _Spec = {"type": "text", "dy": {"expr": "datum.dy"}}
        halo: _Spec = {**text, "stroke": "white", "strokeWidth": 3}
        for each in (halo, text):
            layers.append({"mark": each, "encoding": {"text": {"field": "figure"}}})
    low, high = min(each.y for each in points), max(each.y for each in points)
    return {
        "data": {"values": values},
        "encoding": {"x": x, "y": _value_axis(chart, zero=low < high / 2)},
        "layer": layers,
    }


def _dips(points: list[_Point], at: int) -> bool:
    """Whether the line bends upwards there, which leaves the room for a figure below it."""
    near = [each.y for each in points[max(0, at - 1) : at + 2]]
    return 0 < at < len(points) - 1 and points[at].y < sum(near) / 3 - (max(near) - min(near)) / 20


def _ticks(labels: dict[float, str]) -> list[tuple[float, str]]:
    """As many as fit. Days over several months are marked by the months."""
    months = [(place, label[:7]) for place, label in labels.items() if label[7:] == "-01"]
    ticks = months if len(months) > 3 else list(labels.items())
    width = (max(_width(label) for _, label in ticks) + 3) * _CHARACTER_WIDTH
    return ticks[:: math.ceil(len(ticks) * width / _WIDTH)]


def _place(value: object) -> float | None:
    if isinstance(value, datetime.date):
        return (datetime.datetime(*value.timetuple()[:6]) - datetime.datetime.min).total_seconds()
    return float(str(value)) if _is_number(value) else None


def _pie(chart: Chart, points: list[_Point]) -> _Spec:
    labels, whole = _labels(points), sum(each.y for each in points)
    if len(_distinct(each.series for each in points)) > 1 or min(each.y for each in points) < 0 or not whole:
        raise InvalidInput("A pie needs one column of numbers, none of them negative. Draw bars instead.")
    if len(points) > _MOST_SLICES:
        raise InvalidInput(
            f"Over {_MOST_SLICES} slices cannot be read. Put the small ones together, or draw bars."
        )
    figures = _figures([each.y for each in points], chart.percent)
    names = [f"{label}  {figure}" for label, figure in zip(labels, figures, strict=True)]
    shares = [each.y / whole for each in points]
    # The shares of thin slices would overlap, so they go in the legend.
    names = [name + f" ({share:.1%})" * (share < 0.04) for name, share in zip(names, shares, strict=True)]
    values: list[JsonValue] = [
        {"x": name, "y": share, "order": at, "figure": f"{share:.1%}" * (share >= 0.04)}
        for at, (name, share) in enumerate(zip(names, shares, strict=True))
    ]
    legend: _Spec = {
        "orient": "none",
        "legendX": 340,
        "legendY": max(0, 128 - 11 * len(names)),
        "columns": 1,
        "rowPadding": 8,
    }
    legend |= {"title": chart.y_title or None, "titleFontWeight": "normal", "titlePadding": 10}
    colour: _Spec = {"field": "x", "type": "nominal", "sort": None, "legend": legend}
    return {
        "width": 320,
        "data": {"values": values},
        "encoding": {
            "theta": {"field": "y", "type": "quantitative", "stack": True},
            "order": {"field": "order"},
        },
        "layer": [
            {
                "mark": {"type": "arc", "outerRadius": 112, "stroke": "white", "strokeWidth": 1.5},
                "encoding": {"color": colour},
            },
            {
                "mark": {"type": "text", "radius": 133, "fontSize": 12},
                "encoding": {"text": {"field": "figure"}},
            },
        ],
    }


def _scatter(chart: Chart, points: list[_Point]) -> _Spec:
    points = [each for each in points if each.x is not None]
    if not (points and all(_is_number(each.x) for each in points)):
        raise InvalidInput(
            "A scatter chart needs numbers in its first column: select x, y; or x, a name and y."
        )
    values: list[JsonValue] = [{"x": _place(each.x), "series": each.series, "y": each.y} for each in points]
    x = _value_axis(chart.but(y_title=chart.x_title, percent=False), zero=False) | {"field": "x"}
    few = len(points) <= 200
    return {
        "data": {"values": values},
        "mark": {"type": "circle", "size": 60 if few else 18, "opacity": 0.8 if few else 0.45},
        "encoding": {"x": x, "y": _value_axis(chart, zero=False), "color": _colour(points)},
    }
