"""The actions on a review's findings: mark some, and start a fix."""

from squad_core.locales import tr
from squad_core.topologies.review.findings import Finding, ReviewState, Verdict
from squad_tui.console.keys import ActionHandler, Toast
from squad_tui.console.panes.pane_list import FINDINGS
from squad_tui.console.panes.tabs import PaneTabs
from squad_tui.console.screens.live_updates import Live


class FindingActions:
    """They apply to an ended review of a project. Marks are made in the Findings pane."""

    def __init__(self, live: Live, tell: Toast) -> None:
        self._live, self._tell = live, tell

    def handlers(self) -> dict[str, ActionHandler]:
        return {
            "findings.mark": ActionHandler(self._mark, self._pane),
            "findings.mark_all": ActionHandler(lambda: self._toggle(self._confirmed()), self._pane),
            "findings.fix": ActionHandler(self._fix, self._findings),
        }

    def _findings(self) -> dict[int, Finding]:
        state = self._live.state
        return state.part(ReviewState).numbered if state and state.ending and state.created.project else {}

    def _confirmed(self) -> frozenset[int]:
        return frozenset(number for number, each in self._findings().items() if each.verdict is Verdict.PASS)

    def _marks(self) -> frozenset[int]:
        return self._live.view.marked_findings if self._live.view else frozenset()

    def _pane(self) -> PaneTabs | None:
        box = self._live.main.focused
        return box if isinstance(box, PaneTabs) and box.front is FINDINGS and self._findings() else None

    def _toggle(self, numbers: frozenset[int]) -> None:
        marks = self._marks()
        self._live.mark_findings(marks - numbers if numbers <= marks else marks | numbers)

    def _mark(self) -> None:
        from squad_tui.console.panes.findings import key_of

        if not (box := self._pane()):
            return
        numbers = {key_of(number, each): number for number, each in self._findings().items()}
        if number := numbers.get(box.cursor_key or ""):
            self._toggle(frozenset([number]))
        else:
            self._tell(tr("Move to a finding first."))

    def _fix(self) -> None:
        live, numbers = self._live, self._marks() or self._confirmed()
        if not (chosen := {number: each for number, each in self._findings().items() if number in numbers}):
            self._tell(tr("No finding was confirmed. Mark those to fix in the Findings pane."))
            return

        def started(run_id: str | None) -> None:
            if run_id:
                live.mark_findings(frozenset())
                live.go_to(run_id)

        from squad_tui.console.dialogs.fix import FixForm

        live.main.app.push_screen(FixForm(live.link, live.selected, chosen), started)
