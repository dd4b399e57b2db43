"""The Result pane: how the run ended, its quality, its citations, the check of its manifest, and the deliverable."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from textual.content import Content

from squad_core.locales import join, tr, worded
from squad_core.model.boards import MessageKind
from squad_core.model.citations import Citations
from squad_core.model.endings import Ending, RunStatus
from squad_core.model.errors import SquadError
from squad_core.model.reports import Manifest, quality_of, stand_ins, undelivered
from squad_core.model.state import RunState
from squad_core.model.text import excerpt, first_line
from squad_tui import figures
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
            return notice(tr("No result yet"), tr("The deliverable appears here when the run ends."), width)
        if not self._glimpsed and len(state.steps) > _MANY_STEPS:
            # Checking so many files takes a while, and the other panes come first.
            self._glimpsed = True
            return Sheet(
                [*_verdict(state, ending, width), _NOTE.mark(tr("Checking its files…"))], again_s=0.3
            )
        listed = view.files.manifest()
        if not self._shown_unmarked and sum(each.size for each in state.materials) > _LARGE_MATERIALS:
            # The report is there to read while so much is searched.
            self._shown_unmarked, self._cited = (
                True,
                (None, NO_MARKS, [(_NOTE, tr("Checking its citations…"))]),
            )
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
            about = tr("The diff shows the run's changes as they now stand.")
            return notice(tr("Not kept for the past"), about, width)

        def fetch() -> str:
            if squad and state.changed_project:
                return squad.project_diff(view.run)
            return squad.difference(view.run) if squad and state.created.revises else ""

        about = tr("The run's patch to its project, or what a revision changed, appears here.")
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
            lines.append(Content.styled(tr("The file is not there."), MUTED))
        return Sheet(lines)


def _verdict(state: RunState, ending: Ending, width: int) -> list[Content]:
    symbol = RUNS[ending.status]
    unchecked = ending.status is RunStatus.COMPLETED and quality_of(state).unchecked
    status = tr("Completed, unchecked") if unchecked else figures.status_word(ending.status).capitalize()
    title = safe(status, f"bold {symbol.style}")
    return hang(symbol.mark() + " ", dotted(title, safe(ending.reason)), width)


def _quality(state: RunState) -> Iterator[Remark]:
    quality = quality_of(state)
    failed = [check for check in quality.checks if not check.passed]
    repairs = counted(quality.repairs, "repair")

    def repaired(verdict: str) -> str:
        return (
            tr("{verdict}, after {repairs}", verdict=verdict, repairs=repairs) if quality.repairs else verdict
        )

    for check in failed:
        yield BAD, worded(join(": ", [check.name, excerpt(worded(check.output).strip(), 600)]))
    if quality.manual_pass:
        yield _CAUTION, repaired(tr("Passed by hand"))
    elif quality.checks and not failed:
        passed = tr("{count} passed", count=counted(len(quality.checks), "check"))
        yield (
            (_NOTE, repaired(tr("Only the built-in check ran")))
            if quality.unchecked
            else (GOOD, repaired(passed))
        )


def _citations(view: RunView) -> tuple[Marks, list[Remark]]:
    try:
        sources = view.files.sources(view.state)
        checked = view.files.citations(sources) if sources.expected else Citations()
    except (OSError, SquadError) as error:
        return NO_MARKS, [
            (_CAUTION, tr("Its citations cannot be checked. {error}", error=error))
        ] * view.files.output.is_file()
    remarks: list[Remark] = []
    if checked.citations:
        failed = ", ".join(dict.fromkeys(f"[{each.label}]" for each in checked.failed))
        summary = checked.summary
        if failed:
            summary = tr("{summary}, but not {labels}", summary=summary, labels=first_line(failed, 100))
        remarks.append(
            (GOOD if checked.passed else BAD, tr("{summary} · Enter opens the sources", summary=summary))
        )
    if numbers := list(dict.fromkeys(each.text for each in checked.unsourced_figures)):
        named = " · ".join([*numbers[:_FIGURES_NAMED], *["…"] * (len(numbers) > _FIGURES_NAMED)])
        remarks.append(
            (
                _CAUTION,
                tr("{count} in no source: {named}", count=counted(len(numbers), "figure"), named=named),
            )
        )
    return Marks.of(checked), remarks


def _integrity(view: RunView, listed: Manifest | None) -> Iterator[Remark]:
    if not listed:
        yield _NOTE, tr("No manifest to check the files against")
        return
    found = view.files.verify(view.state, listed)
    if found.intact and found.checked:
        yield GOOD, tr("Manifest: {count} intact", count=counted(found.checked, "file"))
    changed, missing, added = (
        excerpt(figures.listed(each), 1000) for each in (found.changed, found.missing, found.added)
    )
    if changed:
        yield BAD, tr("Changed since the run ended: {paths}", paths=changed)
    if missing:
        yield BAD, tr("Missing since the run ended: {paths}", paths=missing)
    if added:
        yield BAD, tr("Added since the run ended: {paths}", paths=added)


def _caveats(state: RunState) -> Iterator[Remark]:
    if state.ending and state.ending.by_budget:
        yield _NOTE, tr("A retry goes on from here, with the same budget again")
    elif steps := state.steps_to_retry:
        yield (
            _NOTE,
            tr("A retry does again what fell short: {excerpt}", excerpt=excerpt(figures.listed(steps), 200)),
        )
    if backends := stand_ins(state):
        yield (
            _NOTE,
            tr(
                "Made with the {listed} backend, not by a model",
                listed=figures.listed(map(figures.tag_word, backends)),
            ),
        )
    if state.assumptions:
        yield (
            _NOTE,
            tr("Rests on {count}: see the blackboard", count=counted(len(state.assumptions), "assumption")),
        )
    for message in undelivered(state):
        text, steering = first_line(message.text, 200), message.kind is MessageKind.STEERING
        yield (
            _CAUTION,
            tr("Undelivered steering: {text}" if steering else "Undelivered mail: {text}", text=text),
        )
