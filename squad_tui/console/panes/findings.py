"""The Findings pane: what a review's finders found, and what each verifier made of it."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from textual.content import Content

from squad_core.model.rows import Phase, StepRow
from squad_core.model.steps import Purpose
from squad_core.topologies.review.findings import Finding, ReviewState, Verdict
from squad_tui.console.panes import formatting
from squad_tui.console.panes.formatting import prose
from squad_tui.console.panes.interface import RunView
from squad_tui.console.widgets.pane_content import BLANK, Flow, Sheet, notice
from squad_tui.console.widgets.symbols import BAD, DOT, FAINT, GOOD, MUTED, RULE, WORKING, Symbol, dotted
from squad_tui.console.widgets.text import hang, safe, spread, wrap

_VERDICTS = {
    Verdict.PASS: (GOOD, "confirmed"),
    Verdict.PENDING: (WORKING, "verifying"),
    Verdict.PARTIAL: (Symbol("◐", "$warning"), "partial"),
    Verdict.FAIL: (Symbol("✖", MUTED), "refuted"),
    Verdict.UNCHECKED: (Symbol("?", "$error"), "unchecked"),
}
_SEVERITIES = {"critical": "$error", "high": "$warning", "medium": "$accent", "low": "$primary"}
_DROPPED = (Verdict.PARTIAL, Verdict.FAIL, Verdict.UNCHECKED)


class _Fixed(NamedTuple):
    """What stands between the findings, which are many, and drawn only near the screen."""

    lines: list[Content]
    text: str = ""
    key: str | None = None


class FindingsPane:
    def draw(self, view: RunView, width: int) -> Sheet:
        state = view.state
        finders = [row for row in state.steps.all() if row.purpose is Purpose.FIND]
        if not finders:
            about = "Under the review topology, each finding appears here with its verifier's verdict."
            return notice("No findings", about, width)
        # A run that ended first leaves its verifiers with no verdict to come.
        found = [
            each.but(verdict=Verdict.UNCHECKED) if state.ending and each.verdict is Verdict.PENDING else each
            for each in state.part(ReviewState).findings.values()
        ]
        unchecked = [each.but(verdict=Verdict.UNCHECKED) for each in state.part(ReviewState).unchecked]
        kept = [each for each in found if each.verdict not in _DROPPED]
        dropped = [each for each in found if each.verdict in _DROPPED]
        shown = [row for row in finders if not state.part(ReviewState).chosen or row.phase is Phase.FAILED]
        items: list[Finding | _Fixed] = [
            _Fixed([*_finder(view, row, width)], f"{row.spec.label}\n{row.reason}", row.id) for row in shown
        ]
        items += [*[_Fixed([BLANK])] * bool(shown), *kept]
        if dropped:
            items += [_Fixed([formatting.heading("Dropped", width, f"{len(dropped)} unverified")]), *dropped]
        if beyond := state.part(ReviewState).beyond_cap:
            heading = formatting.heading("Not checked", width, f"{beyond} over max_findings")
            items += [_Fixed([heading]), *unchecked]

        def lines(index: int) -> list[Content]:
            item = items[index]
            return item.lines if isinstance(item, _Fixed) else [*_finding(view, item, width), BLANK]

        def text(index: int) -> str:
            item = items[index]
            return item.text if isinstance(item, _Fixed) else _text(item)

        keys = [item.key if isinstance(item, _Fixed) else item.verifier or None for item in items]
        summary = wrap(_summary(view, finders, [*found, *unchecked]), width)
        return Sheet(Flow(len(items), lines, text), [*summary, Content.styled("─" * width, RULE)], keys)


def _summary(view: RunView, finders: list[StepRow], found: list[Finding]) -> Content:
    if not view.state.part(ReviewState).chosen:
        if view.state.ending:
            return BAD.mark("The review ended before it had findings")
        done = sum(row.phase.over for row in finders)
        return WORKING.mark("Finding") + DOT + dotted(f"{done} of {len(finders)} finders done")
    if not found:
        if any(row.phase is Phase.FAILED for row in finders):
            return BAD.mark("None found, but the review is incomplete")
        return GOOD.mark("The finders found nothing")
    counts = Counter(each.verdict for each in found)
    return Content("  ").join(
        safe(f"{symbol.glyph}\xa0{counts[verdict]}\xa0{word}", symbol.style)
        for verdict, (symbol, word) in _VERDICTS.items()
        if counts[verdict]
    )


def _finder(view: RunView, row: StepRow, width: int) -> Iterator[Content]:
    title = formatting.step_symbol(row, view).mark() + " " + safe(row.spec.label, one_line=True)
    yield spread(title, formatting.role(row.role, view.state), width)
    if row.phase is Phase.FAILED:
        why = prose(f"This finder gave no result: {row.reason}", BAD.style, 600)
        yield from hang(Content("  "), why, width)


def _finding(view: RunView, finding: Finding, width: int) -> Iterator[Content]:
    symbol, word = _VERDICTS[finding.verdict]
    dropped = bool(finding.verifier) and finding.verdict in _DROPPED
    if finding.verdict is Verdict.PENDING:
        verifier = view.state.steps[finding.verifier]
        symbol = formatting.step_symbol(verifier, view)
        word = word if symbol is WORKING else "queued" if verifier.phase is Phase.PENDING else "waiting"
    color = FAINT if dropped else _SEVERITIES.get(finding.severity, MUTED)
    severity = finding.severity[:12].upper() or "OTHER"
    badge = safe(f" {severity} ", f"bold {MUTED if dropped else color} on {color} 18%", one_line=True)
    bar, room = Content.styled("▎ ", color), width - 2
    yield bar + spread(badge + " " + formatting.role(finding.finder, view.state), symbol.mark(word), room)
    location = prose(finding.location, MUTED if dropped else "$running", 400)
    body = wrap(location, room) if finding.location else []
    body += wrap(prose(finding.issue, MUTED if dropped else "bold"), room)
    if finding.suggestion and not dropped:
        body += hang(Content.styled("→ ", "$success"), prose(finding.suggestion), room)
    if finding.reasons or (dropped and finding.verdict is Verdict.UNCHECKED):
        reasons = prose(finding.reasons or "The verifier gave no verdict.", f"italic {MUTED}")
        body += hang(Content.styled("╰ ", FAINT), reasons, room)
    yield from formatting.beside(bar, body)


def _text(finding: Finding) -> str:
    title = f"[{finding.severity or 'other'}] {finding.location} ({_VERDICTS[finding.verdict][1]})"
    return "\n".join(filter(None, [title, finding.issue, finding.suggestion, finding.reasons]))
