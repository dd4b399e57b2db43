"""Works down a role's candidates until a unit is accepted, or must stop. Nothing else ever does the work."""

from squad_core.backends.coding_cli.attempt import Attempt
from squad_core.backends.coding_cli.site import Site
from squad_core.backends.coding_cli.terms import Candidate, Terms
from squad_core.backends.coding_cli.units import Unit
from squad_core.model.execution import UnitAttempt, UnitReport, UnitStatus
from squad_core.model.log import LogKind
from squad_core.model.text import first_line

TRIES = 3
_ROTATING = (UnitStatus.UNAVAILABLE, UnitStatus.FAILED_CLEAN)


class Controller:
    def __init__(self, terms: Terms, unit: Unit, site: Site) -> None:
        self._terms, self._unit, self._site = terms, unit, site
        self._entries = [(candidate, TRIES) for candidate in terms.candidates(unit.role)]
        self._attempts: list[Attempt] = []

    async def run(self) -> UnitReport:
        """Once cancelled, `report` still says how far it got."""
        emergency = [(self._terms.emergency, 1)] if self._terms.emergency else []
        for place, (candidate, tries) in enumerate([*self._entries, *emergency], 1):
            for number in range(1, tries + 1):
                status = await self._try(candidate, place, number)
                if status is UnitStatus.UNAVAILABLE:
                    break
                if status not in _ROTATING:
                    return self.report
        return self.report

    @property
    def report(self) -> UnitReport:
        attempts = tuple(each.record for each in self._attempts)
        if not attempts:
            return UnitReport(status=UnitStatus.CANCELLED, detail="Nothing was started.", attempts=())
        status, detail = attempts[-1].status, _described(attempts[-1])
        if status in _ROTATING and (failed := self._failed()):
            status = UnitStatus.BLOCKED
            detail = f"No candidate completed the unit. The last to try was {failed.adapter}: {failed.detail}"
        elif status in _ROTATING:
            causes = " ".join(f"{each.adapter}: {first_line(each.detail, 300)}" for each in attempts)
            detail = f"No candidate could start. Install one or sign in to it. {causes}"
        return UnitReport(status=status, detail=detail, attempts=attempts)

    async def _try(self, candidate: Candidate, place: int, number: int) -> UnitStatus:
        count, failed = len(self._entries), self._failed()
        which = (
            f"candidate {place} of {count}, try {number} of {TRIES}" if place <= count else "emergency try"
        )
        self._site.tell(LogKind.STATUS, f"{candidate.name}: {which}.")
        self._attempts.append(attempt := Attempt(self._site, self._unit, candidate, number, place > count))
        try:
            await attempt.run(self._terms.verify, failed.detail if failed else "")
        finally:
            record = attempt.record
            changed = f"Changed {', '.join(record.changed)}." if record.changed else "No file was changed."
            said = changed if record.status is UnitStatus.COMPLETED else _described(record)
            if record.status is not UnitStatus.CANCELLED:
                self._site.tell(LogKind.STATUS, f"{record.status}: {said}")
        return record.status

    def _failed(self) -> UnitAttempt | None:
        records = (each.record for each in reversed(self._attempts))
        return next((each for each in records if each.status is UnitStatus.FAILED_CLEAN), None)


def _described(attempt: UnitAttempt) -> str:
    return attempt.detail + (f" Its workspace is kept: {attempt.workspace}" if attempt.workspace else "")
