"""Lays a page's fragments out as lines of prose and rows of tables.

Fragments that stand side by side form a band, and bands that follow each other down the page form a flow. A second
column of prose is a new flow, and keeps its place in the file's order. Bands with several cells each are a table.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from statistics import median

from squad_core.documents.pdf.fragments import SIGNS, Fragment
from squad_core.documents.pdf.tables import Band, cells_of, is_number, lines_of, table_lines

_TALLEST_ROW = 12
"""In lines. Text that starts again further up is a new column, unless it is as short as cells are."""
_CELL_EMS = 10
_STRIP = 12
"""In points: about the height of a line."""
_WIDE_EMS = 2.5
_ROW_GAP_EMS = 4
_MOST_LONE_BANDS = 6
_MARKER = re.compile(r"[•◦▪■●○·☐☑\uf000-\uf0ff]|\(?(?:\d{1,2}|[a-z]|[ivx]+)[.)、]|\d?(?:\.\d{1,2})+")
"""What starts an item of a list."""


def laid_out(fragments: list[Fragment]) -> str:
    flows = _flows(_with_markers_joined(fragments))
    if len(flows) > 1 and not _has_columns(flows):
        flows = _from_the_top(flows)
    return "\n".join(line for flow in flows for line in _flow_lines(flow))


def _has_columns(flows: list[list[Band]]) -> bool:
    """Whether long lines of one flow stand beside those of another."""
    taken: dict[tuple[int, int], tuple[int, Fragment]] = {}
    beside = 0
    for number, flow in enumerate(flows):
        for fragment in (each for band in flow for each in band if not _are_cells([each])):
            first, other = taken.setdefault(
                (fragment.turns, int(fragment.line // _STRIP)), (number, fragment)
            )
            beside += first != number and (other.right <= fragment.left or fragment.right <= other.left)
    return beside > 2


def _from_the_top(flows: list[list[Band]]) -> list[list[Band]]:
    """Puts in its place what was drawn later, such as a heading or the values of a printed form."""
    turned: dict[int, list[Band]] = {}
    for band in sorted(
        (band for flow in flows for band in flow), key=lambda band: min(each.line for each in band)
    ):
        bands, top = turned.setdefault(band[0].turns, []), min(each.line for each in band)
        # A stamp or a watermark lies over the text, and is not one of its cells.
        if bands and any(
            top < each.line + 0.5 * each.em and 0.5 < band[0].em / each.em < 2 for each in bands[-1]
        ):
            bands[-1] += band
        else:
            bands.append(band)
    return sorted(turned.values(), key=len, reverse=True)


def _with_markers_joined(fragments: list[Fragment]) -> Iterator[Fragment]:
    """A list is not a table of two columns, and a currency sign at the left of its cell is not a column."""
    for index, fragment in enumerate(fragments):
        after = fragments[index + 1 : index + 2]
        others = fragments[index - 1 : index] + fragments[index + 2 : index + 3]
        is_sign = fragment.text in SIGNS and any(_level(fragment, each) and is_number(each) for each in after)
        if (is_sign and fragment.left < after[0].left) or (
            _MARKER.fullmatch(fragment.text)
            and any(_level(fragment, each) and 0 < each.left - fragment.right < 4 * each.em for each in after)
            and not is_number(after[0])
            and (fragment.text in "☐☑" or not any(_level(fragment, each) for each in others))
        ):
            after[0].text, after[0].left = f"{fragment.text} {after[0].text}", fragment.left
        else:
            yield fragment


def _level(one: Fragment, other: Fragment) -> bool:
    return abs(one.line - other.line) < 0.5 * min(one.em, other.em)


def _flows(fragments: Iterator[Fragment]) -> list[list[Band]]:
    flows: list[list[Band]] = []
    bottoms: list[float] = []
    """The lowest line of each band of the last flow."""
    for fragment in fragments:
        reached = len(bottoms)
        while reached and fragment.line < bottoms[reached - 1] + 0.6 * fragment.em:
            reached -= 1
        if not flows or not _goes_on(flows[-1], reached, fragment):
            flows.append([[fragment]])
            bottoms = [fragment.line]
            continue
        bands = flows[-1]
        if reached == len(bands):
            bands.append([])
        for band in bands[reached + 1 :]:
            bands[reached] += band
        del bands[reached + 1 :]
        bands[reached].append(fragment)
        bottoms[reached:] = [max([fragment.line, *bottoms[reached:]])]
    return flows


def _goes_on(bands: list[Band], reached: int, fragment: Fragment) -> bool:
    """Whether the fragment belongs to the flow, whose bands from `reached` on are level with it or below it."""
    last = bands[-1][-1]
    if fragment.turns != last.turns:
        return False
    if fragment.line > last.line - 0.6 * last.em:
        return True
    passed = [each for band in bands[reached:] for each in band]
    if fragment.line < min(each.line for each in passed) - _ROW_GAP_EMS * fragment.em:
        return False
    below = (each for each in passed if each.line > fragment.line - 0.5 * each.em)
    if any(each.left < fragment.right and fragment.left < each.right for each in below):
        return False
    if last.line - fragment.line < 1.2 * _TALLEST_ROW * last.em and len(bands) - reached <= _TALLEST_ROW:
        return True
    # Some programs draw a table one column after another.
    return _are_cells([fragment]) and _are_cells(passed) and any(_level(fragment, each) for each in passed)


def _are_cells(fragments: list[Fragment]) -> bool:
    return median((each.right - each.left) / each.em for each in fragments) < _CELL_EMS


def _flow_lines(flow: list[Band]) -> Iterator[str]:
    bands = [row for band in flow for row in _rows(band)]
    start = 0
    while start < len(bands):
        end = _table_end(bands, start)
        if _is_table(bands[start:end]):
            yield from table_lines(bands[start:end])
        else:
            yield from (line for band in bands[start : max(end, start + 1)] for line in _prose(band))
        start = max(end, start + 1)


def _is_table(bands: list[Band]) -> bool:
    """Justified prose has gaps too, but they are narrow and do not line up."""
    wide, edges = 0, Counter[tuple[str, int]]()
    for band in bands:
        spans = [(cell[0].left, max(each.right for each in cell)) for cell in cells_of(band)]
        gaps = [(before[1], after[0]) for before, after in pairwise(spans)]
        wide += any(end - start > _WIDE_EMS * band[0].em for start, end in gaps)
        edges.update(("left", round(end)) for _, end in gaps)
        edges.update(("right", round(start)) for start, _ in gaps)
        edges.update(("middle", round((left + right) / 2)) for left, right in spans[1:])
    return wide > 1 or sum(count - 1 for count in edges.values()) > 1


def _rows(band: Band) -> list[Band]:
    """A band is one row, whose cells may have several lines, unless numbers or labels stand under each other in it."""
    if len(cells := cells_of(band)) < 2:
        return [band]
    if (over := [each for cell in cells for each in _spanning(cell)]) and _are_cells(band):
        return [over, *_rows([each for each in band if each not in over])]
    lines = lines_of(band)
    stacked = any(sum(is_number(each) or each.text[-1] in ":：" for each in cell) > 1 for cell in cells)
    is_grid = len(lines) > 3 and all(len(cell) == len(lines) for cell in cells)
    return lines if (stacked or is_grid) and _are_cells(band) else [band]


def _spanning(cell: Band) -> Band:
    """The heading that stands over several others, and so made one cell of them."""
    top, *below = lines_of(cell)
    return top if len(top) == 1 and len(cells_of([each for line in below for each in line])) > 1 else []


def _table_end(bands: list[Band], start: int) -> int:
    """Past the last band of the table that starts here. A narrow lone cell, such as a heading, does not end it."""
    end, left, right = start, bands[start][0].left, bands[start][0].right
    for index in range(start, len(bands)):
        band = bands[index]
        if index > start:
            gap = min(each.line for each in band) - max(each.line for each in bands[index - 1])
            if gap > _ROW_GAP_EMS * band[0].em:
                break
        its_left, its_right = min(each.left for each in band), max(each.right for each in band)
        if len(cells_of(band)) > 1:
            end, left, right = index + 1, min(left, its_left), max(right, its_right)
        elif end == start or index - end >= _MOST_LONE_BANDS or its_right - its_left > 0.6 * (right - left):
            break
        elif (
            index == end
            and its_left > min(each.right for each in bands[index - 1])
            and gap < 2.2 * band[0].em
        ):
            # It is the rest of a cell, or a row with one value.
            end += 1
        elif band[0].em > 1.15 * bands[end - 1][0].em:
            break
    return end


def _prose(band: Band) -> Iterator[str]:
    lines: list[Band] = []
    for fragment in band:
        if lines and _level(fragment, lines[-1][-1]):
            lines[-1].append(fragment)
        else:
            lines.append([fragment])
    for line in lines:
        yield " ".join(each.text for each in sorted(line, key=lambda each: each.left))
