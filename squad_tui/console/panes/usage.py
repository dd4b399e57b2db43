"""The Usage pane: tokens and cost by role, model and step. What no server reported shows as unknown."""

from collections.abc import Iterator

from textual.content import Content

from squad_core.locales import phrase, tr
from squad_core.model import usage as spent
from squad_core.model.options import DEFAULT_MAX_COST, DEFAULT_MAX_TOKENS
from squad_core.model.state import RunState
from squad_tui import figures
from squad_tui.console.panes import formatting
from squad_tui.console.panes.interface import RunView
from squad_tui.console.widgets.pane_content import BLANK, Drawn, Sheet, notice
from squad_tui.console.widgets.symbols import FAINT, MUTED, dotted
from squad_tui.console.widgets.text import fit, safe, wrap

_FIGURE, _SPLIT_FROM, _DETAIL_FROM = 8, 60, 76
Row = tuple[str, spent.Usage | None, str]
"""A name, its usage or None for a heading, and its color."""


class UsagePane:
    """Draws a run's tokens and cost."""

    def draw(self, view: RunView, width: int) -> Sheet:
        state = view.state
        if not state.usage_by_model:
            return notice(
                tr("Nothing spent yet"), tr("Tokens and cost appear here by role, model and step."), width
            )
        by_role, by_model = state.usage_by_role.items(), state.usage_by_model.items()
        sections: dict[str, list[Row]] = {
            tr("By role"): [
                (formatting.role_name(name, state), used, formatting.color(name, state))
                for name, used in by_role
            ],
            tr("By model"): [(name or tr("unnamed"), used, "$primary") for name, used in by_model],
            tr("By step"): [
                (formatting.step_label(row), row.usage, formatting.color(row.role, state))
                for row in state.steps.all()
                if row.usage is not spent.NO_USAGE
            ],
        }
        rows: list[Row] = []
        for title, section in sections.items():
            section.sort(key=lambda row: -((row[1] and row[1].tokens) or 0))
            rows += [*[("", None, "")] * bool(rows), (title, None, ""), *section]
        total = state.usage
        columns = _columns(total, width)
        lines = Drawn(
            len(rows),
            lambda index: _line(rows[index], columns, total.tokens or 0, width),
            lambda index: _words(rows[index]),
        )
        return Sheet(lines, [line for each in _head(state) if each for line in wrap(each, width)])


def _head(state: RunState) -> Iterator[Content]:
    total = state.usage
    yield dotted(safe(figures.spending(total) or tr("tokens unknown"), "bold"), *_limits(state))
    cached, reasoning = figures.cached_share(total), total.reasoning_tokens
    thought = tr("{amount} reasoning tokens", amount=figures.amount(reasoning)) if reasoning else ""
    yield dotted(cached and tr("{cached} of input cached", cached=cached), thought)
    if total.unmetered_calls or total.estimated:
        calls = figures.counted(total.unmetered_calls, "call")
        yield safe(
            tr(
                "{calls} reported nothing, so ~ marks an estimate."
                if total.estimated
                else "{calls} reported nothing, so + marks a lower bound.",
                calls=calls,
            ),
            "$warning",
        )


def _limits(state: RunState) -> Iterator[str]:
    options = state.options
    if options.has_default_budget:
        cost, tokens = f"${DEFAULT_MAX_COST}", figures.round_amount(DEFAULT_MAX_TOKENS)
        if state.usage.cost is None:
            yield tr("default budget {tokens} tokens", tokens=tokens)
        elif state.unpriced_tokens:
            yield tr("default budget {cost} or {tokens} unpriced tokens", cost=cost, tokens=tokens)
        else:
            yield tr("default budget {cost}", cost=cost)
    if options.max_tokens:
        yield tr("of {amount} tokens", amount=figures.amount(options.max_tokens))
    if options.max_cost:
        yield tr("of ${max_cost:,.2f}", max_cost=options.max_cost)


def _columns(total: spent.Usage, width: int) -> list[str]:
    split, detail = width >= _SPLIT_FROM, width >= _DETAIL_FROM
    shown = {
        phrase("in"): split,
        phrase("cached"): detail and total.cached_tokens,
        phrase("out"): split,
        phrase("think"): detail and total.reasoning_tokens,
    }
    return [*(name for name, wanted in shown.items() if wanted), phrase("tokens"), phrase("cost")]


def _words(row: Row) -> str:
    return f"{row[0]}  {figures.spending(row[1])}" if row[1] else row[0]


def _line(row: Row, columns: list[str], total: int, width: int) -> Content:
    name, used, color = row
    room = width - _FIGURE * len(columns)
    if used is None:
        titles = BLANK.join(fit(safe(each, FAINT), _FIGURE, right=True) for each in columns)
        return formatting.heading(name, room) + titles if name else BLANK
    counts = {"in": used.input_tokens, "out": used.output_tokens, "think": used.reasoning_tokens}
    known = {column: figures.amount(count) for column, count in counts.items() if count is not None}
    known |= {"cached": figures.cached_share(used), "tokens": figures.tokens(used)}
    if used.cost is not None:
        known["cost"] = figures.qualified(f"${used.cost:,.{3 if used.cost < 1 else 2}f}", used)
    values = map(known.get, columns)
    label = min(room, max(room // 2, 20), 32)
    cells = max(room - label - 1, 0)
    bar = "━" * min(-(-(used.tokens or 0) * cells // total), cells) if total else ""
    return Content.assemble(
        fit(safe(name, one_line=True), label),
        fit(Content.styled(f" {bar}", color), room - label),
        *(fit(safe(value or "?", MUTED if value else FAINT), _FIGURE, right=True) for value in values),
    )
