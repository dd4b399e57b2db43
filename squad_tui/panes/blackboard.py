"""The Blackboard pane: facts, gaps, assumptions, and fields with their history and conflicts."""

import json
from collections.abc import Iterator

from pydantic import JsonValue
from textual.content import Content

from squad_core.model.boards import Assumption, BoardField, Fact, Gap, GapStatus
from squad_core.model.state import RunState
from squad_tui.panes import looks
from squad_tui.panes.contract import RunView
from squad_tui.panes.looks import FAINT, MUTED, Look, prose
from squad_tui.safe import safe
from squad_tui.widgets.sheet import BLANK, Sheet, notice
from squad_tui.widgets.text import hang, spread

_EARLIER_SHOWN = 3


class Blackboard:
    def __init__(self) -> None:
        self._drawn: tuple[object, Sheet] | None = None

    def draw(self, view: RunView, width: int) -> Sheet:
        state = view.state
        key = (width, state.facts, state.gaps, state.assumptions, state.fields, state.messages)
        if not self._drawn or self._drawn[0] != key:
            self._drawn = key, _sheet(state, width)
        return self._drawn[1]


def _sheet(state: RunState, width: int) -> Sheet:
    waiting = [state.messages[index] for index in state.undelivered]
    sections = {
        "Facts": [_fact(fact, width) for fact in state.facts],
        "Gaps": [list(_gap(gap, width)) for gap in state.gaps],
        "Assumptions": [_assumption(each, width) for each in state.assumptions],
        "Fields": [list(_field(name, field, width)) for name, field in state.fields.items()],
        "Not yet delivered": [
            _entry(Look("→", "$accent"), prose(each.text), each.to or each.kind, width) for each in waiting
        ],
    }
    lines: list[Content] = []
    for title, entries in sections.items():
        if entries:
            lines += [BLANK, looks.heading(title, width, str(len(entries)))]
            lines += [line for entry in entries for line in entry]
    if not lines:
        return notice("Nothing noted yet", "Facts, gaps, assumptions and fields appear here.", width)
    return Sheet(lines[1:])


def _fact(fact: Fact, width: int) -> list[Content]:
    return _entry(looks.GOOD if fact.verified else Look("·", MUTED), prose(fact.text), fact.source, width)


def _assumption(assumption: Assumption, width: int) -> list[Content]:
    return _entry(Look("≈", "$accent"), prose(assumption.text), assumption.source, width)


def _gap(gap: Gap, width: int) -> Iterator[Content]:
    look = Look("?", MUTED)
    if gap.status is GapStatus.OPEN and gap.blocking:
        look = looks.ASKING
    elif gap.status in (GapStatus.ANSWERED, GapStatus.WOKEN):
        look = looks.GOOD
    yield from _entry(look, prose(gap.question), gap.step, width)
    if gap.answer or gap.status is GapStatus.ASSUMED:
        yield from _aside(gap.answer or "assumed", width)


def _field(name: str, field: BoardField, width: int) -> Iterator[Content]:
    body = Content.assemble(safe(name, "$primary", one_line=True), (" = ", FAINT), prose(_json(field.value)))
    yield from _entry(Look("!", "$error") if field.conflict else Look("·", MUTED), body, field.source, width)
    for index, old in enumerate(reversed(field.earlier[-_EARLIER_SHOWN:])):
        if field.conflict and not index:
            yield from _aside(f"conflict: {old.source} set {_json(old.value)}", width, "$error")
        else:
            yield from _aside(f"was {_json(old.value)} ({old.source})", width)
    if (more := len(field.earlier) - _EARLIER_SHOWN) > 0:
        yield from _aside(f"and {more} before", width)


def _entry(look: Look, body: Content, source: str, width: int) -> list[Content]:
    by = safe(source, "$accent" if source == "human" else MUTED, one_line=True)
    by = by.truncate(max(width // 4, 6), ellipsis=True)
    first, *rest = hang(look.mark() + " ", body, width - by.cell_length - 1)
    return [spread(first.rstrip(), by, width), *rest]


def _aside(text: str, width: int, style: str = MUTED) -> list[Content]:
    return hang(Content.styled("  ╰ ", FAINT), prose(text, style), width)


def _json(value: JsonValue) -> str:
    return json.dumps(value, ensure_ascii=False)
