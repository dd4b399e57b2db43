"""One try at a unit: a new workspace, a new process, and the verdict on what it left."""

import shutil
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path

from squad_core import projects
from squad_core.backends.coding_cli import verifying, worker
from squad_core.backends.coding_cli.site import Site
from squad_core.backends.coding_cli.snapshots import Snapshots
from squad_core.backends.coding_cli.terms import Candidate
from squad_core.backends.coding_cli.units import Receipt, Unit, receipt_in
from squad_core.files.user_files import shown
from squad_core.model.errors import InvalidInput, Refused, StorageError
from squad_core.model.execution import UnitAttempt, UnitStatus
from squad_core.model.projects import COPY, Project
from squad_core.model.roles import ExecRole
from squad_core.processes.threads import finish_even_if_cancelled
from squad_core.projects.patches import Transition, transitions_between
from squad_core.secrets.redaction import Redactor

_KEPT = (UnitStatus.FAILED_UNKNOWN, UnitStatus.SCOPE_EXPANSION, UnitStatus.CANCELLED)
_NAMED = 20


def _some(paths: Sequence[str]) -> str:
    return ", ".join(map(shown, paths[:_NAMED])) + (" and more" if paths[_NAMED:] else "")


class Attempt:
    def __init__(self, site: Site, unit: Unit, candidate: Candidate, number: int, emergency: bool) -> None:
        self._site, self._unit, self._candidate = site, unit, candidate
        self._old = self._new = ""
        self._changes: list[Transition] = []
        self.record = UnitAttempt(
            adapter=candidate.adapter,
            model=candidate.model,
            number=number,
            emergency=emergency,
            status=UnitStatus.CANCELLED,
            detail="It was stopped before it ended.",
        )
        """True at every moment, so also after a cancellation."""

    async def run(self, verify: str, setback: str) -> None:
        if not worker.installed(self._candidate):
            return self._settle(
                UnitStatus.UNAVAILABLE, f"{worker.program_of(self._candidate)} is not on PATH."
            )
        self._site.workspaces.mkdir(0o700, parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix=f"{self._candidate.adapter}-", dir=self._site.workspaces))
        started = False
        try:
            self._old = await finish_even_if_cancelled(lambda: self._site.copy(str(folder)))
            self._site.starting(folder / COPY)
            started = True
            await self._try(folder, verify, setback)
        except StorageError as error:
            if not started:
                raise
            self._settle(UnitStatus.FAILED_UNKNOWN, str(error))
        finally:
            if started and self.record.status in _KEPT:
                self.record = self.record.but(workspace=shown(folder / COPY))
            else:
                # Nothing but the process's exit waits for this.
                threading.Thread(target=shutil.rmtree, args=(folder, True), daemon=False).start()

    async def _try(self, folder: Path, verify: str, setback: str) -> None:
        site, lock = self._site, self._site.lock or folder / "lock"
        ending = await worker.work(self._candidate, self._unit.prompt(verify, setback), site, folder, lock)
        # Measured before the verification, so that nothing which that writes can travel.
        await finish_even_if_cancelled(lambda: self._measure(str(folder)))
        failure = ending.failure(bool(self._changes)) if ending.fault else None
        outside = self._unit.outside([each.path for each in self._changes])
        if outside and failure is not UnitStatus.FAILED_UNKNOWN:
            named = _some(outside)
            return self._settle(UnitStatus.SCOPE_EXPANSION, f"It changed paths outside the unit: {named}.")
        if failure:
            return self._settle(failure, ending.fault)
        try:
            receipt = receipt_in(ending.text)
        except InvalidInput as error:
            return self._settle(UnitStatus.FAILED_CLEAN, f"Its last message holds no receipt. {error}")
        if receipt.status == "blocked":
            return self._settle(UnitStatus.BLOCKED, receipt.text)
        due = verify and (self._changes or self._unit.role is not ExecRole.REVIEW)
        if due and (objection := await self._objection(verify, folder, lock)):
            return self._settle(*objection)
        return await finish_even_if_cancelled(lambda: self._accept(str(folder), receipt))

    async def _objection(self, verify: str, folder: Path, lock: Path) -> tuple[UnitStatus, str] | None:
        """What git ignores does not travel, so the change has to pass without it."""
        ignored = await finish_even_if_cancelled(lambda: projects.drop_left_out(str(folder), self._new))
        objection = await verifying.objection(verify, self._site, folder, lock)
        if not (objection and ignored):
            return objection
        status, detail = objection
        return status, f"{detail}\nIt ran without the new files that git ignores: {_some(ignored)}."

    def _measure(self, folder: str) -> None:
        self._new = projects.snapshot(folder)
        self._changes = transitions_between(folder, self._old, self._new)
        self.record = self.record.but(changed=tuple(shown(each.path) for each in self._changes))

    def _accept(self, folder: str, receipt: Receipt) -> None:
        if self._changes:
            snapshots = Snapshots(self._site.data, self._site.project)
            file = snapshots.sign(folder, self._old, self._new, self._changes, self._candidate.adapter)
            self.record = self.record.but(snapshot=shown(file))
            try:
                projects.apply_patch(
                    Project(path=self._site.target, base=self._old), snapshots.patch_of(file)
                )
            except Refused as error:
                return self._settle(UnitStatus.BLOCKED, str(error))
        detail = Redactor(self._site.settings.secrets).printed(receipt.text)
        self.record = self.record.but(status=UnitStatus.COMPLETED, detail=detail, fields=receipt.fields)
        return None

    def _settle(self, status: UnitStatus, detail: str) -> None:
        self.record = self.record.but(
            status=status, detail=Redactor(self._site.settings.secrets).text(detail)
        )
