"""The permissions that people have kept: a file each, in the data directory, which no sandbox shows."""

from contextlib import suppress
from pathlib import Path

from squad_core.files import disk
from squad_core.model.kept_permissions import KeptPermission


class KeptPermissions:
    """It caches nothing, so what one process takes back is gone for all."""

    def __init__(self, data: Path) -> None:
        self._folder = data / "permissions"

    def all(self) -> list[KeptPermission]:
        """Oldest first. A file that is damaged, or whose rights were edited, allows nothing."""
        found = []
        for path in self._folder.glob("*.json"):
            with suppress(OSError, ValueError):
                if (kept := KeptPermission.model_validate_json(path.read_bytes())).id == path.stem:
                    found.append(kept)
        return sorted(found, key=lambda each: (each.at, each.id))

    def covering(self, wanted: KeptPermission) -> KeptPermission | None:
        return next((each for each in self.all() if each.covers(wanted)), None)

    def add(self, kept: KeptPermission) -> None:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        disk.replace(f"{self._folder}/{kept.id}.json", kept.model_dump_json(indent=2).encode(), sync=True)

    def remove(self, kept: KeptPermission) -> None:
        disk.remove(f"{self._folder}/{kept.id}.json")
        disk.sync_file(str(self._folder))
