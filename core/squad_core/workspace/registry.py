"""A folder of definitions, one JSON file for each key: roles.d, blueprints.d and the like."""

import os
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from squad_core.model import limits
from squad_core.model.contract import parse, read_json
from squad_core.model.errors import InvalidInput, NotFound, StorageError, suggest
from squad_core.model.plans import Blueprint
from squad_core.model.roles import Role
from squad_core.model.workflows import Plugin, Workflow
from squad_core.workspace import disk
from squad_core.workspace.userfiles import check_size, decode_text, read_bytes, shown

T = TypeVar("T", Role, Blueprint, Workflow, Plugin)


class Listing(NamedTuple, Generic[T]):
    items: tuple[T, ...]
    problems: tuple[str, ...]
    """One for each file that cannot be used."""


def file_identity(name: str) -> str:
    """What two names share when some file system would take them for the same file."""
    return unicodedata.normalize("NFC", name).casefold()


def is_definition(name: str) -> bool:
    return name.lower().endswith(".json") and not name.startswith(".")


class Registry(Generic[T]):
    """A key is only ever compared with the folder's file names, so it cannot act as a path."""

    def __init__(self, folder: Path, contract: type[T], noun: str) -> None:
        self._folder = folder
        self._contract: type[T] = contract
        self._noun = noun
        self._parsed: dict[Path, tuple[bytes, T]] = {}
        """What each file held when this process last read or wrote it."""

    def get(self, key: str) -> T:
        files = self._files_of(key)
        item = self._read(files[0], files)
        if item.key != key:
            raise self._not_found(key, [item.key])
        return item

    def refuse_if_broken(self, key: str) -> None:
        if files := self._files().get(file_identity(key)):
            self._read(files[0], files)

    def mentioning(self, word: bytes) -> Iterator[T]:
        """The sound items whose file has an ASCII word, found without parsing the rest."""
        with suppress(StorageError):
            for file in chain.from_iterable(self._files().values()):
                with suppress(InvalidInput):
                    # UTF-16 puts a zero beside each letter.
                    if word in read_bytes(file, limits.DEFINITION_BYTES, "").replace(b"\0", b""):
                        yield self._read(file, [file])

    def put(self, item: T, *, replace: bool = True) -> None:
        """Adds the item, or replaces the one that has its key."""
        where = f"The {self._noun} {item.key!r}"
        data = item.model_dump_json(indent=2, exclude_unset=True).encode() + b"\n"
        check_size(len(data), limits.DEFINITION_BYTES, where)
        # `but` makes copies without validating them, and only what can be read back may be stored.
        stored = parse(self._contract, read_json(data, where), where)
        key = stored.key
        if not replace and file_identity(key) in self._files():
            raise InvalidInput(
                f"{where} exists. Choose another key.", {"key": "It is taken. Choose another."}
            )
        files = self._files().get(file_identity(key), [self._folder / f"{key}.json"])
        _check_single(files[0], files)
        if (taken := self._key_in(files[0])) != key:
            raise InvalidInput(
                f"{where} differs from {taken!r} only in letter case. Use that key, or choose another."
            )
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            disk.replace(str(files[0]), data, sync=True)
            self._parsed[files[0]] = data, stored
            disk.sync_file(str(self._folder))
            disk.sync_file(str(self._folder.parent))
        except OSError as error:
            raise self._unusable(error) from None

    def remove(self, key: str) -> None:
        """Removes a broken file too, by its name."""
        files = self._files_of(key)
        named = [file for file in files if key in (file.stem, self._key_in(file))]
        if not named:
            raise self._not_found(key, [file.stem for file in files])
        _check_single(named[0], named)
        try:
            disk.remove(str(named[0]))
            disk.sync_file(str(self._folder))
        except OSError as error:
            raise self._unusable(error) from None

    def _files(self) -> dict[str, list[Path]]:
        try:
            names = sorted(os.listdir(self._folder))
        except FileNotFoundError:
            return {}
        except OSError as error:
            raise self._unusable(error) from None
        files: dict[str, list[Path]] = {}
        for name in names:
            if is_definition(name):
                file = self._folder / name
                files.setdefault(file_identity(file.stem), []).append(file)
        return files

    def _files_of(self, key: str) -> list[Path]:
        files = self._files()
        if file_identity(key) not in files:
            raise self._not_found(key, [shown(each[0].stem) for each in files.values()])
        return files[file_identity(key)]

    def _read(self, file: Path, namesakes: Sequence[Path]) -> T:
        _check_single(file, namesakes)
        where = shown(file)
        data = read_bytes(file, limits.DEFINITION_BYTES, where)
        if file not in self._parsed or self._parsed[file][0] != data:
            self._parsed[file] = (
                data,
                parse(self._contract, read_json(decode_text(data, where), where), where),
            )
        item = self._parsed[file][1]
        if file_identity(item.key) != file_identity(file.stem):
            raise InvalidInput(
                f"{shown(file)} has the key {item.key!r}. Rename it to {item.key}.json, or change its key."
            )
        return item

    def _key_in(self, file: Path) -> str:
        """A missing or broken file goes by its name."""
        try:
            return self._read(file, [file]).key
        except InvalidInput:
            return file.stem

    def _not_found(self, key: str, known: Sequence[str]) -> NotFound:
        return NotFound(f"There is no {self._noun} {key!r}. {suggest(key, known)}")

    def _unusable(self, error: OSError) -> StorageError:
        return StorageError(f"{shown(self._folder)} cannot be used: {error.strerror}. Check that folder.")

    # Last, since its name hides the built-in `list` from the annotations after it.
    def list(self) -> Listing[T]:
        items, problems = [], []
        for files in self._files().values():
            for file in files:
                try:
                    items.append(self._read(file, files))
                except InvalidInput as error:
                    problems.append(str(error))
        return Listing(tuple(sorted(items, key=lambda item: item.key)), tuple(problems))


def _check_single(file: Path, namesakes: Sequence[Path]) -> None:
    if others := [shown(each.name) for each in namesakes if each != file]:
        raise InvalidInput(f"{shown(file)} names the same key as {', '.join(others)}. Keep one of the files.")
