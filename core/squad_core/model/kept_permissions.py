"""A permission for one sandboxed command, which a person has kept for a role in a project."""

from hashlib import sha256

from squad_core.locales import tr
from squad_core.model.contract import Contract


class KeptPermission(Contract):
    """It covers that command with at most the rights that it had when it was allowed."""

    project: str
    role: str
    command: str
    writes: bool
    """Whether the command may change the run's copy of the project."""
    hosts: tuple[str, ...] = ()
    """Those that the command may reach."""
    by: str = ""
    """The account that kept it."""
    at: float = 0
    run_id: str = ""
    """The run at whose gate it was kept."""

    @property
    def id(self) -> str:
        """The same for the same rights, whoever kept them and whenever."""
        return sha256(self.model_dump_json(exclude={"by", "at", "run_id"}).encode()).hexdigest()[:12]

    def details(self) -> dict[str, str]:
        """What it allows beside the command, by label, in the reader's language."""
        return {
            tr("Role"): self.role,
            tr("Project"): self.project,
            tr("Files"): tr("writes files") if self.writes else tr("reads files"),
            tr("Network"): ", ".join(self.hosts) or tr("No host without asking"),
            tr("Kept by"): f"{self.by} · {self.run_id}",
        }

    def covers(self, wanted: "KeptPermission") -> bool:
        same = (self.project, self.role, self.command) == (wanted.project, wanted.role, wanted.command)
        return same and self.writes >= wanted.writes and set(self.hosts) >= set(wanted.hosts)
