"""Accepted changes in transit: a patch, and its hashes under the host's signature."""

import hashlib
import hmac
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from urllib.parse import quote, unquote

from pydantic import ValidationError

from squad_core.files import disk
from squad_core.model.contract import Contract
from squad_core.model.errors import Refused, StorageError
from squad_core.projects.patches import Transition, write_patch
from squad_core.storage.deliveries import hash_file

_KEY_BYTES = 32


class Snapshot(Contract):
    project: str
    """Percent-encoded, as are the changes' paths: a file's name need not be text."""
    adapter: str
    patch_sha256: str
    changes: tuple[Transition, ...]
    signature: str = ""


class Snapshots:
    """Those of one project. Every method blocks."""

    def __init__(self, data: Path, project: str) -> None:
        self._project = quote(os.fsencode(project))
        self._key_file = data / "exec" / "signing.key"
        self._folder = data / "exec" / "snapshots" / hashlib.sha256(os.fsencode(project)).hexdigest()[:16]

    def sign(self, attempt: str, old: str, new: str, changes: Sequence[Transition], adapter: str) -> Path:
        file = self._folder / f"{old[:12]}-{new[:12]}.json"
        write_patch(attempt, old, new, patch := str(file.with_suffix(".patch")))
        snapshot = Snapshot(
            project=self._project,
            adapter=adapter,
            patch_sha256=hash_file(patch),
            changes=tuple(each._replace(path=quote(os.fsencode(each.path))) for each in changes),
        )
        signed = snapshot.but(signature=self._signature(snapshot))
        disk.replace(str(file), signed.model_dump_json().encode(), sync=True)
        return file

    def patch_of(self, file: Path) -> Path:
        snapshot, patch = self._genuine(file), file.with_suffix(".patch")
        if not snapshot or snapshot.patch_sha256 != hash_file(str(patch)):
            raise Refused(f"{file} or its patch is not as it was signed. Nothing was changed.")
        return patch

    def changes(self) -> Iterator[Transition]:
        """Of every snapshot whose signature holds."""
        for snapshot in filter(None, map(self._genuine, self._folder.glob("*.json"))):
            for each in snapshot.changes:
                yield each._replace(path=unquote(each.path, errors="surrogateescape"))

    def _genuine(self, file: Path) -> Snapshot | None:
        with suppress(ValidationError):
            snapshot = Snapshot.model_validate_json(file.read_bytes())
            expected = self._signature(snapshot.but(project=self._project))
            if hmac.compare_digest(snapshot.signature.encode(), expected.encode()):
                return snapshot
        return None

    def _signature(self, snapshot: Snapshot) -> str:
        return hmac.digest(
            self._key, snapshot.model_dump_json(exclude={"signature"}).encode(), "sha256"
        ).hex()

    @cached_property
    def _key(self) -> bytes:
        disk.create_once(str(self._key_file), os.urandom(_KEY_BYTES))
        if len(key := self._key_file.read_bytes()) != _KEY_BYTES:
            raise StorageError(
                f"{self._key_file} is damaged. Restore it, or delete it to void all snapshots."
            )
        return key
