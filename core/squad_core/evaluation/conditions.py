"""What an evaluation's finished runs were made with, so that none is reported for a setup that it never had."""

from hashlib import sha256
from pathlib import Path

from pydantic import TypeAdapter
from pydantic_core import to_json

from squad_core.evaluation.results import Comparison, Trial
from squad_core.files import disk
from squad_core.model.errors import Refused, StorageError
from squad_core.squad import Squad

_Marks = TypeAdapter(dict[str, str])


class Conditions:
    def __init__(self, squad: Squad, comparison: Comparison, folder: Path) -> None:
        self._file = folder / "conditions.json"
        try:
            self._noted = _Marks.validate_json(self._file.read_bytes()) if self._file.exists() else {}
        except ValueError:
            raise StorageError(f"{self._file} is damaged. Remove it.") from None
        settings = squad.settings
        # The arms give those instructions, and a win changes the role's.
        tried = squad.proposals.get(comparison.proposal).role if comparison.proposal else ""
        roles = (
            role.but(instructions="") if role.key == tried else role for role in squad.roles.list().items
        )
        default = settings.providers.get(settings.default_provider)
        self._general = {
            "the default model": _mark(default and default.model),
            "the [options] of config.toml": _mark(settings.options),
        }
        self._now = self._general | {_named(role.key): _mark(role) for role in roles}

    def require_unchanged(self) -> None:
        if changed := [name for name, mark in self._noted.items() if self._now.get(name) != mark]:
            raise Refused(
                f"Since this evaluation's runs were made, there were changes to {', '.join(changed)}."
                f" Add --fresh to run everything again, or undo them. Its files are in {self._file.parent}."
            )

    def note(self, trial: Trial) -> None:
        names = (*self._general, *map(_named, trial.roles))
        if new := {name: self._now[name] for name in names if name in self._now and name not in self._noted}:
            self._noted |= new
            disk.replace(str(self._file), to_json(self._noted), sync=True)


def _named(role: str) -> str:
    return f"the role {role}"


def _mark(value: object) -> str:
    return sha256(to_json(value)).hexdigest()
