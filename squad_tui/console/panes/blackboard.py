"""The Blackboard pane: facts, gaps, assumptions, and fields with their history and conflicts."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pydantic import JsonValue
from textual.content import Content

from squad_core.locales import tr
from squad_core.model.boards import (
    Assumption,
    BoardField,
    ChatLine,
    Fact,
    Gap,
    GapStatus,
    Message,
    latest_messages,
)
from squad_core.model.state import RunState
from squad_tui.console.panes import formatting
from squad_tui.console.panes.formatting import prose
from squad_tui.console.panes.interface import RunView
from squad_tui.console.widgets.pane_content import BLANK, Flow, Sheet, notice
from squad_tui.console.widgets.symbols import ASKING, FAINT, GOOD, MUTED, Symbol
from squad_tui.console.widgets.text import hang, safe, spread

_EARLIER_SHOWN = 3


class _Named(NamedTuple):
    name: str
    field: BoardField


Item = Fact | Gap | Assumption | _Named | Message | ChatLine


class BlackboardPane:
    """Draws a run's facts, gaps, assumptions and fields."""

    def __init__(self) -> None:
        self._drawn: tuple[object, Sheet] | None = None

    def draw(self, view: RunView, width: int) -> Sheet:
        state = view.state
        key = (
            width,
            state.facts,
            state.gaps,
            state.assumptions,
            state.fields,
            state.messages,
            latest_messages(state.chat),
        )
        if not self._drawn or self._drawn[0] != key:
            self._drawn = key, _sheet(state, width)
        return self._drawn[1]


def _sheet(state: RunState, width: int) -> Sheet:
    sections: dict[str, Sequence[Item]] = {
        tr("Facts"): state.facts,
        tr("Gaps"): state.gaps,
        tr("Assumptions"): state.assumptions,
        tr("Fields"): [_Named(*each) for each in state.fields.items()],
        tr("Not yet delivered"): [state.messages[index] for index in state.undelivered],
        tr("Latest messages"): latest_messages(state.chat),
    }
    items = [each for title, entries in sections.items() if entries for each in (title, *entries)]
    if not items:
        return notice(tr("Nothing noted yet"), tr("Facts, gaps, assumptions and fields appear here."), width)

    def lines(index: int) -> list[Content]:
        if isinstance(item := items[index], str):
            return [*[BLANK] * bool(index), formatting.heading(item, width, f"{len(sections[item]):,}")]
        return _lines(item, state, width)

    return Sheet(Flow(len(items), lines, lambda index: _words(items[index])))


def _lines(item: Item, state: RunState, width: int) -> list[Content]:
    match item:
        case Fact():
            symbol = GOOD if item.verified else Symbol("·", MUTED)
            return _entry(symbol, prose(item.text), item.source, width)
        case Gap():
            return list(_gap(item, width))
        case Assumption():
            return _entry(Symbol("≈", "$accent"), prose(item.text), item.source, width)
        case _Named():
            return list(_field(item.name, item.field, width))
        case Message():
            return _entry(Symbol("→", "$accent"), prose(item.text), _to(item, state), width)
        case ChatLine():
            return _entry(Symbol("›", MUTED), prose(item.text), item.shown_name, width)


def _words(item: Item | str) -> str:
    match item:
        case str():
            return item
        case Fact() | Assumption():
            return f"· {item.text} ({item.source})"
        case Gap():
            return f"· {item.question} ({item.step}) {item.answer}".rstrip()
        case _Named():
            was = "".join(", " + _was(old.value, old.source) for old in reversed(item.field.earlier))
            return f"· {item.name} = {_json(item.field.value)} ({item.field.source}){was}"
        case Message():
            return f"· {item.text} ({item.to or item.kind})"
        case ChatLine():
            return f"· {item.text} ({item.shown_name})"


def _to(message: Message, state: RunState) -> str:
    return formatting.role_name(message.to, state) or tr("steering")


def _gap(gap: Gap, width: int) -> Iterator[Content]:
    symbol = Symbol("?", MUTED)
    if gap.status is GapStatus.OPEN and gap.blocking:
        symbol = ASKING
    elif gap.status in (GapStatus.ANSWERED, GapStatus.WOKEN):
        symbol = GOOD
    yield from _entry(symbol, prose(gap.question), gap.step, width)
    if gap.answer or gap.status is GapStatus.ASSUMED:
        yield from _aside(gap.answer or tr("assumed"), width)


def _field(name: str, field: BoardField, width: int) -> Iterator[Content]:
    body = Content.assemble(safe(name, "$primary", one_line=True), (" = ", FAINT), prose(_json(field.value)))
    symbol = Symbol("!", "$error") if field.conflict else Symbol("·", MUTED)
    yield from _entry(symbol, body, field.source, width)
    for index, old in enumerate(reversed(field.earlier[-_EARLIER_SHOWN:])):
        if field.conflict and not index:
            yield from _aside(
                tr("conflict: {source} set {json}", source=_source(old.source), json=_json(old.value)),
                width,
                "$error",
            )
        else:
            yield from _aside(_was(old.value, old.source), width)
    if (more := len(field.earlier) - _EARLIER_SHOWN) > 0:
        yield from _aside(tr("and {more} before", more=more), width)


def _entry(symbol: Symbol, body: Content, source: str, width: int) -> list[Content]:
    by = safe(_source(source), "$accent" if source == "human" else MUTED, one_line=True)
    by = by.truncate(max(width // 4, 6), ellipsis=True)
    first, *rest = hang(symbol.mark() + " ", body, width - by.cell_length - 1)
    return [spread(first.rstrip(), by, width), *rest]


def _aside(text: str, width: int, style: str = MUTED) -> list[Content]:
    return hang(Content.styled("  ╰ ", FAINT), prose(text, style), width)


def _was(value: JsonValue, source: str) -> str:
    return tr("was {value} ({source})", value=_json(value), source=_source(source))


def _source(source: str) -> str:
    return tr("you") if source == "human" else source


def _json(value: JsonValue) -> str:
    return json.dumps(value, ensure_ascii=False)
