"""The contract in a repository on its own, outside any run."""

from collections.abc import Callable, Sequence
from pathlib import Path

from squad_core import projects
from squad_core.backends.coding_cli import admission, worker
from squad_core.backends.coding_cli.controller import Controller
from squad_core.backends.coding_cli.reading import terms_at
from squad_core.backends.coding_cli.site import Site
from squad_core.backends.coding_cli.snapshots import Snapshots
from squad_core.backends.coding_cli.stream import Tell
from squad_core.backends.coding_cli.terms import Terms
from squad_core.backends.coding_cli.units import Unit
from squad_core.model.contract import parse
from squad_core.model.errors import InvalidInput, Refused
from squad_core.model.execution import Admission
from squad_core.model.log import LogKind
from squad_core.model.roles import ExecRole
from squad_core.model.settings import Settings
from squad_core.processes import sandbox
from squad_core.projects import repository
from squad_core.secrets.redaction import Redactor


class Repository:
    """The one that holds a folder."""

    def __init__(
        self, folder: Path | str, data: Path, settings: Settings, as_operator: Callable[[str], None]
    ) -> None:
        inner = repository.need_repository(repository.project_folder(folder), "`exec`")
        self.root = Path(inner.line("rev-parse", "--show-toplevel"))
        self._git = repository.need_repository(str(self.root), "`exec`")
        self._data, self._settings, self._as_operator = data, settings, as_operator

    def terms(self) -> Terms:
        return terms_at(self.root)

    def missing_programs(self, terms: Terms) -> list[str]:
        named = [*(each for listed in terms.by_role.values() for each in listed), terms.emergency]
        return sorted({worker.program_of(each) for each in named if each and not worker.installed(each)})

    async def controller(
        self,
        task: str,
        role: str = ExecRole.IMPLEMENTATION,
        allow: Sequence[str] = (),
        *,
        tell: Tell | None = None,
        verify_unconfined: bool = False,
    ) -> Controller:
        """Ready to `run` one unit on the work tree. All that can be refused beforehand is refused here."""
        self._as_operator("give a unit of work to a coding CLI")
        terms, unit = self.terms(), parse(Unit, {"role": role, "task": task, "allow": allow}, "The unit")
        if not task.strip():
            raise InvalidInput("The task is empty. Say what the worker is to do.")
        if not unit.allow and unit.role is not ExecRole.REVIEW:
            raise InvalidInput("The unit may change no path. Name some, as in --allow 'src/**'.")
        if terms.verify and not verify_unconfined and (problem := await sandbox.problem()):
            raise Refused(
                f"The verification runs what the worker wrote, and has no sandbox. {problem}\n"
                "To run it with your own rights, pass --verify-unconfined."
            )
        redactor = Redactor(self._settings.secrets)

        def told(kind: LogKind, text: str, name: str = "") -> None:
            if tell:
                tell(kind, redactor.text(text), name)

        async def allowed(command: str, folder: Path) -> bool:
            return verify_unconfined

        withheld: list[str] = []

        def copy(folder: str) -> str:
            project = projects.copy_project(self.root, folder, self._data, fleeting=True)
            withheld[:] = project.withheld
            return project.base

        site = Site(
            project=str(self.root),
            target=str(self.root),
            copy=copy,
            withheld=lambda: withheld,
            workspaces=self._data / "exec" / "workspaces",
            data=self._data,
            settings=self._settings,
            tell=told,
            may_run_unconfined=allowed,
        )
        return Controller(terms, unit, site)

    def admit(self) -> Admission:
        return admission.admit(self._git, Snapshots(self._data, str(self.root)).changes())
