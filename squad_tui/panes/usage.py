"""The Usage pane: tokens and cost by role, model and step. What no server reported shows as unknown."""

from textual.content import Content

from squad_core.model import usage as spent
from squad_tui import figures
from squad_tui.panes import looks
from squad_tui.panes.contract import RunView
from squad_tui.panes.looks import FAINT, MUTED
from squad_tui.safe import safe
from squad_tui.widgets.sheet import BLANK, Drawn, Sheet, notice
from squad_tui.widgets.text import fit, wrap

_FIGURE, _SPLIT_FROM = 8, 60
Row = tuple[str, spent.Usage | None, str]
"""A name, its usage or None for a heading, and its color."""


class Usage:
    def draw(self, view: RunView, width: int) -> Sheet:
        state = view.state
        if not state.usage_by_model:
            return notice("Nothing spent yet", "Tokens and cost appear here by role, model and step.", width)
        sections: dict[str, list[Row]] = {
            "By role": [(name, used, looks.color(name, state)) for name, used in state.usage_by_role.items()],
            "By model": [
                (name or "unnamed", used, "$primary") for name, used in state.usage_by_model.items()
            ],
            "By step": [
                (looks.step_label(row), row.usage, looks.color(row.role, state))
                for row in state.steps.all()
                if row.usage is not spent.NO_USAGE
            ],
        }
        rows: list[Row] = []
        for title, section in sections.items():
            section.sort(key=lambda row: -((row[1] and row[1].tokens) or 0))
            rows += [*[("", None, "")] * bool(rows), (title, None, ""), *section]
        total = state.usage
        limits = [
            f"of {figures.amount(state.options.max_tokens)} tokens" if state.options.max_tokens else "",
            f"of ${state.options.max_cost:,.2f}" if state.options.max_cost else "",
        ]
        head = [looks.dotted(safe(figures.spending(total) or "tokens unknown", "bold"), *limits)]
        if total.unmetered_calls:
            calls = figures.counted(total.unmetered_calls, "call")
            head += wrap(safe(f"{calls} reported nothing, so + marks a lower bound.", "$warning"), width)
        lines = Drawn(
            len(rows),
            lambda index: _line(rows[index], total.tokens or 0, width),
            lambda index: _words(rows[index]),
        )
        return Sheet(lines, head)


def _words(row: Row) -> str:
    return f"{row[0]}  {figures.spending(row[1])}" if row[1] else row[0]


def _line(row: Row, total: int, width: int) -> Content:
    name, used, color = row
    columns = ["in", "out"] * (width >= _SPLIT_FROM) + ["tokens", "cost"]
    room = width - _FIGURE * len(columns)
    if used is None:
        titles = Content.styled("".join(each.rjust(_FIGURE) for each in columns), FAINT)
        return looks.heading(name, room) + titles if name else BLANK
    more = "+" * bool(used.unmetered_calls)
    split = [
        None if each is None else figures.amount(each) for each in (used.input_tokens, used.output_tokens)
    ]
    cost = None if used.cost is None else f"${used.cost:,.{3 if used.cost < 1 else 2}f}{more}"
    values = [*split, figures.tokens(used), cost][-len(columns) :]
    label = min(room, max(room // 2, 20), 32)
    cells = max(room - label - 1, 0)
    bar = "━" * min(-(-(used.tokens or 0) * cells // total), cells) if total else ""
    return Content.assemble(
        fit(safe(name, one_line=True), label),
        fit(Content.styled(f" {bar}", color), room - label),
        *(fit(safe(value or "?", MUTED if value else FAINT), _FIGURE, right=True) for value in values),
    )
