"""Frames of a terminal as one animated SVG, which needs no script and no font from outside."""

from html import escape
from itertools import groupby
from statistics import mode
from typing import NamedTuple

from rich.cells import cell_len

WIDTH, HEIGHT, FONT, MARGIN = 9, 20, 15, 10
"""Of a cell, and around the screen, in pixels."""
FONTS = "ui-monospace,Menlo,Consolas,'DejaVu Sans Mono','PingFang SC','Microsoft YaHei','Noto Sans CJK SC',monospace"
_ARMS = dict(
    zip(
        "─━│╭╮╰╯├┤┬┴┼└",
        ["lr", "lr", "ud", "rd", "ld", "ru", "lu", "udr", "udl", "lrd", "lru", "lrud", "ru"],
        strict=True,
    )
)
"""Lines are drawn, since a font's own would not meet from row to row."""
_ENDS = {"l": (0, HEIGHT / 2), "r": (WIDTH, HEIGHT / 2), "u": (WIDTH / 2, 0), "d": (WIDTH / 2, HEIGHT)}


class Frame(NamedTuple):
    rows: list
    """A Textual strip for each row."""
    seconds: float


def animation(frames, poster, title):
    """`poster` is the index of the frame that shows where nothing may move. A row that recurs is stored once."""
    background = mode(
        _colors(each.style)[1] for row in frames[poster].rows for each in row for _ in each.text
    )
    rows, groups, moments, now = {}, [], [], 0
    total = sum(frame.seconds for frame in frames)
    for index, frame in enumerate(frames):
        ids = [rows.setdefault(_row(strip, background), len(rows)) for strip in frame.rows]
        uses = "".join(f'<use href="#r{id}" y="{y * HEIGHT}"/>' for y, id in enumerate(ids))
        groups.append(f'<g class="f{" p" * (index == poster)}" style="animation-name:f{index}">{uses}</g>')
        start, end = (100 * each / total for each in (now, now + frame.seconds))
        before = "0%{visibility:hidden}" * bool(index)
        moments.append(
            f"@keyframes f{index}{{{before}{start:.3f}%{{visibility:visible}}{end:.3f}%,100%{{visibility:hidden}}}}"
        )
        now += frame.seconds
    width = frames[0].rows[0].cell_length * WIDTH + 2 * MARGIN
    height = len(frames[0].rows) * HEIGHT + 2 * MARGIN
    # A Chinese character is as wide as the font is high, in every font. The spacing makes that two cells.
    style = (
        f"text{{font:{FONT}px {FONTS};white-space:pre;font-variant-ligatures:none;text-spacing-trim:space-all}}"
        f".w{{font-size:{FONT + 1}px;letter-spacing:{2 * WIDTH - FONT - 1}px}}"
        ".b{font-weight:bold}.i{font-style:italic}.u{text-decoration:underline}path{fill:none}"
        f".f{{visibility:hidden;animation:{total:.1f}s step-end infinite}}.p{{visibility:visible}}"
        "@media(prefers-reduced-motion){.f{animation-name:none!important}}"
    )
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" height="{height}">',
        f"<title>{escape(title)}</title><style>{style}{''.join(moments)}</style><defs>",
        *(f'<g id="r{id}">{row}</g>' for row, id in rows.items()),
        f'</defs><rect width="{width}" height="{height}" rx="8" fill="{background}"/>',
        f'<g transform="translate({MARGIN} {MARGIN})">',
        *groups,
        "</g></svg>\n",
    ]
    return "\n".join(lines)


def _colors(style):
    """Blank cells may have no color for text."""
    pair = (style.color or style.bgcolor).get_truecolor().hex, style.bgcolor.get_truecolor().hex
    return pair[::-1] if style.reverse else pair


def _row(strip, background):
    behind, ink, column = [], [], 0
    for segment in strip.simplify():
        style = segment.style
        color, fill = _colors(style)
        if fill != background:
            size = f'width="{segment.cell_length * WIDTH}" height="{HEIGHT}" shape-rendering="crispEdges"'
            behind.append(f'<rect x="{column * WIDTH}" {size} fill="{fill}"/>')
        looks = [name for name, on in (("b", style.bold), ("i", style.italic), ("u", style.underline)) if on]
        for _, characters in groupby(segment.text, _kind):
            text = "".join(characters)
            ink.append(_run(text, column * WIDTH, color, looks))
            column += cell_len(text)
    return "".join([*behind, *ink])


def _kind(character):
    """Characters of one kind are placed together. A symbol's width differs between fonts, so each is its own kind."""
    return "ascii" if character.isascii() else "wide" if cell_len(character) == 2 else character


def _run(text, x, color, looks):
    kind = _kind(text[0])
    if arms := _ARMS.get(kind):
        return f'<path d="{_path(arms, x, len(text))}" stroke="{color}" stroke-width="{3 if kind == "━" else 1}"/>'
    if kind == "ascii":
        x, text = x + (len(text) - len(text.lstrip())) * WIDTH, text.strip()
        place = f'x="{x}" textLength="{len(text) * WIDTH}"'
    elif kind == "wide":
        place, looks = f'x="{x + 1}"', [*looks, "w"]
    else:
        place = f'x="{" ".join(str(x + at * WIDTH) for at in range(len(text)))}"'
    classes = f' class="{" ".join(looks)}"' * bool(looks)
    return f'<text {place} y="{FONT}" fill="{color}"{classes}>{escape(text)}</text>' if text else ""


def _path(arms, x, count):
    if arms == "lr":
        return f"M{x} {HEIGHT / 2}h{count * WIDTH}"
    pieces = []
    for left in range(x, x + count * WIDTH, WIDTH):
        ends = [f"{left + _ENDS[arm][0]:g} {_ENDS[arm][1]:g}" for arm in arms]
        middle = f"{left + WIDTH / 2:g} {HEIGHT / 2:g}"
        pieces += (
            [f"M{ends[0]}Q{middle} {ends[1]}"] if len(ends) == 2 else [f"M{middle}L{end}" for end in ends]
        )
    return "".join(pieces)
