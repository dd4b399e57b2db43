"""The Result pane: how the run ended, its quality, its citations, the check of its manifest, and the deliverable."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from textual.content import Content

from squad_core.model.citations import Citations
from squad_core.model.endings import Ending, RunStatus
from squad_core.model.errors import SquadError
from squad_core.model.reports import Manifest, quality_of, stand_ins, undelivered
from squad_core.model.state import RunState
from squad_core.model.text import excerpt, first_line
from squad_tui.console.panes import diffs, file_text, formatting
from squad_tui.console.panes.interface import RunView
from squad_tui.console.widgets.markdown import NO_MARKS, Marks
from squad_tui.console.widgets.pane_content import BLANK, Sheet, notice
from squad_tui.console.widgets.symbols import BAD, GOOD, MUTED, RUNS, Symbol, dotted
from squad_tui.console.widgets.text import hang, safe
from squad_tui.figures import counted

_NOTE, _CAUTION = Symbol("·", MUTED), Symbol("!", "$warning")
_MANIFEST_TRIES, _CARDS, _MANY_STEPS = 20, 20, 1000
_LARGE_MATERIALS, _FIGURES_NAMED = 1_000_000, 12
Remark = tuple[Symbol, str]


class ResultPane:
    """Draws how a run ended, and its deliverable."""

    def __init__(self) -> None:
        self._document = file_text.Document()
        self._checked: tuple[object, list[Remark]] | None = None
        self._tries = 0
        self._glimpsed = False
        self._diff = diffs.Diff()
        self._cited: tuple[object, Marks, list[Remark]] = (None, NO_MARKS, [])
        self._shown_unmarked = False

    def draw(self, view: RunView, width: int) -> Sheet:
        state, ending = view.state, view.state.ending
        if view.page:
            return self._changes(view, width)
        if not ending:
            return notice("No result yet", "The deliverable appears here when the run ends.", width)
        if not self._glimpsed and len(state.steps) > _MANY_STEPS:
            # Checking so many files takes a while, and the other panes come first.
            self._glimpsed = True
            return Sheet([*_verdict(state, ending, width), _NOTE.mark("Checking its files…")], again_s=0.3)
        listed = view.files.manifest()
        if not self._shown_unmarked and sum(each.size for each in state.materials) > _LARGE_MATERIALS:
            # The report is there to read while so much is searched.
            self._shown_unmarked, self._cited = True, (None, NO_MARKS, [(_NOTE, "Checking its citations…")])
            return replace(self._sheet(view, ending, listed, width), again_s=0.1)
        if self._cited[0] != (key := (state.ending_seq, view.files.output.stamp())):
            self._cited = key, *_citations(view)
        sheet = self._sheet(view, ending, listed, width)
        # After a crash, the ending's files are written only when the run is next listed.
        self._tries = 0 if listed and listed.journal.lines >= state.seq else self._tries + 1
        return replace(sheet, again_s=0.1 if 0 < self._tries < _MANIFEST_TRIES else None)

    def _changes(self, view: RunView, width: int) -> Sheet:
        state, squad = view.state, view.squad
        if view.past and not state.ending:
            about = "The diff shows the run's changes as they now stand."
            return notice("Not kept for the past", about, width)

        def fetch() -> str:
            if squad and state.changed_project:
                return squad.project_diff(view.run)
            return squad.difference(view.run) if squad and state.created.revises else ""

        about = "The run's patch to its project, or what a revision changed, appears here."
        key = (state.snapshot, view.files.output.stamp())
        patch = view.files.patch
        return replace(self._diff.sheet(key, fetch, width, about), path=patch.path if patch.stamp() else "")

    def _sheet(self, view: RunView, ending: Ending, listed: Manifest | None, width: int) -> Sheet:
        lines, output = _verdict(view.state, ending, width), view.files.output
        key = (listed, output.stamp())
        if not self._checked or self._checked[0] != key:
            self._checked = key, list(_integrity(view, listed))
        _, marks, cited = self._cited
        for mark, text in (*_quality(view.state), *cited, *self._checked[1], *_caveats(view.state)):
            lines += hang(mark.mark() + " ", safe(text, MUTED if mark in (GOOD, _NOTE) else ""), width)
        cards = [row.result.card for row in view.state.steps.all() if row.result and row.result.card]
        for card in cards[-_CARDS:]:
            lines += [BLANK, *diffs.card(card, width)]
        if ending.parts:
            lines += [BLANK, formatting.heading(output.name, width)]
            if shown := self._document.lines(output, width, lines, marks):
                return Sheet(shown, path=output.path, source=partial(file_text.source, output))
            lines.append(Content.styled("The file is not there.", MUTED))
        return Sheet(lines)


def _verdict(state: RunState, ending: Ending, width: int) -> list[Content]:
    symbol = RUNS[ending.status]
    unchecked = ending.status is RunStatus.COMPLETED and quality_of(state).unchecked
    title = safe(ending.status.capitalize() + ", unchecked" * unchecked, f"bold {symbol.style}")
    return hang(symbol.mark() + " ", dotted(title, safe(ending.reason)), width)


def _quality(state: RunState) -> Iterator[Remark]:
    quality = quality_of(state)
    failed = [check for check in quality.checks if not check.passed]
    repairs = f", after {counted(quality.repairs, 'repair')}" if quality.repairs else ""
    for check in failed:
        yield BAD, ": ".join(filter(None, [check.name, excerpt(check.output.strip(), 600)]))
    if quality.manual_pass:
        yield _CAUTION, f"Passed by hand{repairs}"
    elif quality.checks and not failed:
        passed = f"{counted(len(quality.checks), 'check')} passed{repairs}"
        yield (_NOTE, f"Only the built-in check ran{repairs}") if quality.unchecked else (GOOD, passed)


def _citations(view: RunView) -> tuple[Marks, list[Remark]]:
    try:
        sources = view.files.sources(view.state)
        checked = view.files.citations(sources) if sources.expected else Citations()
    except (OSError, SquadError) as error:
        return NO_MARKS, [
            (_CAUTION, f"Its citations cannot be checked. {error}")
        ] * view.files.output.is_file()
    remarks: list[Remark] = []
    if checked.citations:
        failed = ", ".join(dict.fromkeys(f"[{each.label}]" for each in checked.failed))
        summary = checked.summary + f", but not {first_line(failed, 100)}" * bool(failed)
        remarks.append((GOOD if checked.passed else BAD, f"{summary} · Enter opens the sources"))
    if figures := list(dict.fromkeys(each.text for each in checked.unsourced_figures)):
        named = " · ".join([*figures[:_FIGURES_NAMED], *["…"] * (len(figures) > _FIGURES_NAMED)])
        remarks.append((_CAUTION, f"{counted(len(figures), 'figure')} in no source: {named}"))
    return Marks.of(checked), remarks


def _integrity(view: RunView, listed: Manifest | None) -> Iterator[Remark]:
    if not listed:
        yield _NOTE, "No manifest to check the files against"
        return
    found = view.files.verify(view.state, listed)
    if found.intact and found.checked:
        yield GOOD, f"Manifest: {counted(found.checked, 'file')} intact"
    for what, paths in ("Changed", found.changed), ("Missing", found.missing), ("Added", found.added):
        if paths:
            yield BAD, f"{what} since the run ended: {excerpt(', '.join(paths), 1000)}"


def _caveats(state: RunState) -> Iterator[Remark]:
    if state.ending and state.ending.by_budget:
        yield _NOTE, "A retry goes on from here, with the same budget again"
    elif steps := state.steps_to_retry:
        yield _NOTE, f"A retry does again what fell short: {excerpt(', '.join(steps), 200)}"
    if backends := stand_ins(state):
        yield _NOTE, f"Made with the {' and '.join(backends)} backend, not by a model"
    if state.assumptions:
        yield _NOTE, f"Rests on {counted(len(state.assumptions), 'assumption')}: see the blackboard"
    for message in undelivered(state):
        yield _CAUTION, f"Undelivered {message.kind}: {first_line(message.text, 200)}"
