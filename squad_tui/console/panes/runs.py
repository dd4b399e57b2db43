"""The Runs pane: two lines a run, or a table when it is zoomed."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from textual.content import Content

from squad_core.api.project_names import project_name
from squad_core.locales import gate_label
from squad_tui import figures
from squad_tui.console.watching.listing import UNAPPLIED, RunEntry, RunListing
from squad_tui.console.widgets.pane_content import Drawn, Sheet, notice
from squad_tui.console.widgets.symbols import ASKING, AWAITING, FAINT, MARK, MUTED, RUNS, Symbol, dotted
from squad_tui.console.widgets.text import fit, safe, spread

_TROUBLE = Symbol("!", "$error")
_UNAPPLIED = Content.styled(f"± {UNAPPLIED}", "$warning")
_NO_MARK = Content("  ")
_COLUMNS = {
    "Status": (20, 0),
    "Steps": (7, 0),
    "Topology": (12, 130),
    "Tokens": (7, 100),
    "Cost": (7, 0),
    "Output": (7, 0),
    "Age": (4, 0),
    "Id": (22, 170),
}
"""Each one's cells, and the width of table from which it shows."""
_TO_THE_LEFT = ("Status", "Topology", "Id")
_GAP = "  "
_PROGRESS_AND_REASON_FROM = 26
_WAIT_WORDS = (("awaits ", " · next try "), ("awaits ", " · try "), ("retry ", " "))


@dataclass(frozen=True)
class RunList:
    """Draws the list of all runs."""

    listing: RunListing
    now: float
    width: int
    query: str = ""
    marked: Collection[str] = ()
    outputs: Mapping[str, float] = field(default_factory=dict)
    """When each running run last gave output."""
    doing: Mapping[str, Content] = field(default_factory=dict)
    project: str = ""

    def sheet(self, table: bool = False) -> Sheet:
        listing, order, width = self.listing, self.listing.order, self.width
        if not order:
            if self.query or self.project:
                return notice("No run matches", "Escape clears the filter.", width)
            return notice("No runs", "They appear here, those that need you first.", width)
        total = len(listing.entries) + listing.unread
        count = f"{len(order):,} of {total:,}" if self.query or self.project else f"{total:,}"
        head = [fit(safe(f"/ {self.query}", "$accent", one_line=True), width)] if self.query else []
        if self.project:
            head.insert(0, fit(safe(f"in {project_name(self.project)}", "$accent", one_line=True), width))
        if self.marked:
            head.append(fit(MARK + safe(f"{len(self.marked):,} marked", "bold $accent"), width))
        if table:
            names = {name: safe(name, MUTED) for name in _COLUMNS}
            head.append(self._cells(safe(" " * (4 if self.marked else 2) + "Goal", MUTED), names))
        return Sheet(
            Drawn(len(order), self._row) if table else Drawn(2 * len(order), self._line),
            head=head,
            keys=order,
            item_height=1 if table else 2,
            note=safe(count, MUTED),
        )

    def _line(self, index: int) -> Content:
        entry = self.listing.entries[self.listing.order[index // 2]]
        if index % 2 == 0:
            return spread(self._titled(entry), self._age(entry), self.width)
        shows_progress = not entry.trouble and entry.status not in ("completed", "failed")
        status = self._status(entry, self.width - 2)
        if (
            entry.status == "running"
            and not (entry.gates or entry.awaited or entry.trouble)
            and entry.id in self.doing
        ):
            status = self.doing[entry.id]
        detail = dotted(_progress(entry) if shows_progress else "", status)
        crowded = entry.awaited or (entry.reason and self.width < _PROGRESS_AND_REASON_FROM)
        if crowded and detail.cell_length > self.width - 2:
            detail = status
        for tag in reversed(entry.tags):
            if (longer := dotted(detail, safe(tag, FAINT, one_line=True))).cell_length <= self.width - 2:
                detail = longer
        return fit(self._mark(entry) + detail, self.width)

    def _row(self, index: int) -> Content:
        entry = self.listing.entries[self.listing.order[index]]
        last = self.outputs.get(entry.id, entry.updated)
        quiet = max(self.now - last, 0)
        since = f"{quiet:.0f}s" if quiet < 60 else figures.age(quiet)
        cells = {
            "Status": self._status(entry, _COLUMNS["Status"][0]),
            "Steps": safe(_progress(entry), MUTED),
            "Topology": safe(entry.tags[0] if entry.tags else "", MUTED, one_line=True),
            "Tokens": safe(entry.tokens, MUTED),
            "Cost": safe("" if entry.cost is None else f"${entry.cost:,.2f}"),
            "Output": safe(f"{since} ago" if last else "", "" if entry.status == "running" else FAINT),
            "Age": self._age(entry),
            "Id": safe(entry.id, FAINT, one_line=True),
        }
        return self._cells(
            self._mark(entry) + self._titled(entry) if self.marked else self._titled(entry), cells
        )

    def _status(self, entry: RunEntry, room: int) -> Content:
        """A wait loses its words before it loses the provider or the time."""
        if entry.unapplied and not entry.trouble:
            return _UNAPPLIED if entry.status == "completed" else dotted(_UNAPPLIED, standing(entry))
        if run_symbol(entry) is not AWAITING:
            return standing(entry)
        provider, when = (
            safe(entry.awaited, AWAITING.style, one_line=True),
            figures.countdown(entry.next_try - self.now),
        )
        # Sized for the longest countdown, so that the words do not change as it runs down.
        spare = room - provider.cell_length - len("in 99s")
        for before, after in _WAIT_WORDS:
            if len(before + after) <= spare:
                return Content.assemble((before, AWAITING.style), provider, (after + when, MUTED))
        return provider.truncate(room - len(" in 99s"), ellipsis=True) + safe(f" {when}", MUTED)

    def _cells(self, first: Content, cells: Mapping[str, Content]) -> Content:
        rest = Content(_GAP).join(
            fit(cells[name], size, right=name not in _TO_THE_LEFT)
            for name, (size, least) in _COLUMNS.items()
            if self.width >= least
        )
        return spread(first, " " + rest, self.width)

    def _titled(self, entry: RunEntry) -> Content:
        """The project leads, in at most a third of the room, unless the list is of that project alone."""
        title = safe(entry.title, "" if entry.ended else "bold", one_line=True)
        if entry.project and not self.project:
            name = safe(entry.project_name, "$primary", one_line=True)
            title = name.truncate(self.width // 3, ellipsis=True) + " " + title
        return run_symbol(entry).mark() + " " + title

    def _mark(self, entry: RunEntry) -> Content:
        return MARK if entry.id in self.marked else _NO_MARK

    def _age(self, entry: RunEntry) -> Content:
        return safe(figures.age(self.now - entry.started) if entry.started else "", MUTED)


def run_symbol(entry: RunEntry) -> Symbol:
    if entry.trouble or entry.gates:
        return _TROUBLE if entry.trouble else ASKING
    return AWAITING if entry.awaited else RUNS.get(entry.status, _TROUBLE)


def standing(entry: RunEntry) -> Content:
    """A run's status in a word or two."""
    style = run_symbol(entry).style
    if entry.trouble:
        return safe(entry.trouble, style)
    if entry.gates:
        more = f" +{len(entry.gates) - 1}" * (len(entry.gates) > 1)
        return safe(gate_label(entry.gates[0]) + more, style, one_line=True)
    if entry.awaited:
        return safe(f"awaits {entry.awaited}", style, one_line=True)
    if entry.status == "paused":
        return dotted("pausing" if entry.pausing else entry.status, entry.reason)
    if entry.status == "running":
        return safe("running" if entry.total else "planning", style)
    return dotted(safe("failed", style), entry.reason) if entry.status == "failed" else dotted(entry.status)


def _progress(entry: RunEntry) -> str:
    return f"{entry.done}/{entry.total}" if entry.total else ""
