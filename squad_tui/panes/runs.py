"""The Runs pane: two lines a run."""

from functools import partial

from textual.content import Content

from squad_core.model.endings import RunStatus
from squad_tui import figures
from squad_tui.panes import looks
from squad_tui.panes.looks import FAINT, MUTED, Look
from squad_tui.roster import Entry, Listing
from squad_tui.safe import safe
from squad_tui.widgets.sheet import Drawn, Sheet, notice
from squad_tui.widgets.text import fit, spread

_TROUBLE = Look("!", "$error")


def runs_sheet(listing: Listing, query: str, now: float, width: int) -> Sheet:
    if not listing.order:
        if query:
            return notice("No run matches", "Escape clears the filter.", width)
        return notice("No runs", "They appear here, those that need you first.", width)
    total = len(listing.entries) + listing.unread
    return Sheet(
        Drawn(2 * len(listing.order), partial(_line, listing, now, width)),
        head=[fit(safe(f"/ {query}", "$accent", one_line=True), width)] if query else (),
        keys=listing.order,
        item_height=2,
        note=safe(f"{len(listing.order):,} of {total:,}" if query else f"{total:,}", MUTED),
    )


def _line(listing: Listing, now: float, width: int, index: int) -> Content:
    entry = listing.entries[listing.order[index // 2]]
    look = _TROUBLE if entry.trouble else looks.ASKING if entry.gates else looks.RUNS[entry.status]
    if index % 2:
        return fit("  " + _detail(entry, look, width - 2), width)
    title = safe(entry.title, "" if entry.status.ended else "bold", one_line=True)
    age = safe(figures.age(now - entry.started) if entry.started else "", MUTED)
    return spread(look.mark() + " " + title, age, width)


def _detail(entry: Entry, look: Look, width: int) -> Content:
    progress = f"{entry.done}/{entry.total}" if entry.total else ""
    if entry.trouble:
        return safe(entry.trouble, look.style)
    if entry.gates:
        more = f" +{len(entry.gates) - 1}" * (len(entry.gates) > 1)
        detail = looks.dotted(progress, safe(entry.gates[0].replace("_", " ") + more, look.style))
    elif entry.status is RunStatus.RUNNING:
        detail = looks.dotted(progress, safe("running" if entry.total else "planning", look.style))
    elif entry.status is RunStatus.FAILED:
        return looks.dotted(safe("failed", look.style), entry.reason)
    else:
        detail = looks.dotted("" if entry.status is RunStatus.COMPLETED else progress, entry.status)
    for tag in reversed(entry.tags):
        if (longer := looks.dotted(detail, safe(tag, FAINT, one_line=True))).cell_length <= width:
            detail = longer
    return detail
