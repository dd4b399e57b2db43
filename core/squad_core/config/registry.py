"""A folder of definitions, one JSON file of any name for each key: roles.d, blueprints.d and the like."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from squad_core.config.location import require_writable
from squad_core.files import disk
from squad_core.files.paths import file_identity
from squad_core.files.user_files import check_size, decode, decode_text, read_bytes, shown
from squad_core.locales import join, phrase, term
from squad_core.model import limits
from squad_core.model.contract import parse, read_json
from squad_core.model.errors import InvalidInput, NotFound, StorageError, cause_of, suggest
from squad_core.model.plans import Blueprint
from squad_core.model.roles import Role
from squad_core.workflows.definitions import Plugin, Workflow

T = TypeVar("T", Role, Blueprint, Workflow, Plugin)


class Definitions(NamedTuple, Generic[T]):
    """The usable definitions of a registry, and what is wrong with its other files."""

    items: tuple[T, ...]
    problems: tuple[str, ...]
    """One for each file that cannot be used."""


def is_definition(name: str) -> bool:
    return name.lower().endswith(".json") and not name.startswith(".")


class Registry(Generic[T]):
    """One folder of definitions. A key is only ever compared with those in the files, so it cannot act as a path."""

    def __init__(self, folder: Path, contract: type[T], noun: str) -> None:
        self._folder = folder
        self._contract: type[T] = contract
        self._noun = noun
        self._parsed: dict[Path, tuple[bytes, T]] = {}
        """What each file held when this process last read or wrote it."""
        self._keys: dict[Path, tuple[bytes, str]] = {}
        """The same for its key alone, which is far quicker to find."""
        self._homes: dict[str, Path] = {}

    def get(self, key: str) -> T:
        files = self._files()
        if not (namesakes := files.get(file_identity(key))):
            raise self._not_found(key, [self._key_in(each[0]) for each in files.values()])
        item = self._read(namesakes[0], namesakes)
        if item.key != key:
            raise self._not_found(key, [item.key])
        return item

    def file_of(self, key: str) -> Path:
        """The file that held this key when it was last read."""
        return self._homes[key]

    def refuse_if_broken(self, key: str) -> None:
        if files := self._files().get(file_identity(key)):
            self._read(files[0], files)

    def mentioning(self, word: bytes) -> Iterator[T]:
        """The usable items whose file has this ASCII word, found without parsing the other files."""
        with suppress(StorageError):
            for file in self._paths():
                with suppress(InvalidInput):
                    # UTF-16 puts a zero beside each letter.
                    if word in read_bytes(file, limits.DEFINITION_BYTES, "").replace(b"\0", b""):
                        yield self._read(file, [file])

    def put(self, item: T, *, replace: bool = True) -> None:
        """Adds the item, or replaces the one that has its key."""
        require_writable(self._folder.parent)
        where = phrase("The {noun} {item!r}", noun=term(self._noun), item=item.key)
        data = item.model_dump_json(indent=2, exclude_unset=True).encode() + b"\n"
        check_size(len(data), limits.DEFINITION_BYTES, where)
        # `but` makes copies without validating them, and only what can be read back may be stored.
        stored = parse(self._contract, read_json(data, where), where)
        key = stored.key
        files = self._files().get(file_identity(key))
        if files and not replace:
            raise InvalidInput(
                phrase("{where} exists. Choose another key.", where=where),
                {"key": phrase("It is taken. Choose another.")},
            )
        file = files[0] if files else self._new_file(key)
        _check_single(file, files or ())
        if files and (taken := self._key_in(file)) != key:
            raise InvalidInput(
                phrase(
                    "{where} differs from {taken!r} only in letter case. Use that key, or choose another.",
                    where=where,
                    taken=taken,
                )
            )
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            disk.replace(str(file), data, sync=True)
            self._parsed[file], self._keys[file] = (data, stored), (data, key)
            disk.sync_file(str(self._folder))
            disk.sync_file(str(self._folder.parent))
        except OSError as error:
            raise self._unusable(error) from error

    def remove(self, key: str) -> None:
        """Removes the item with this key. A file that cannot be used may also be removed by its name."""
        require_writable(self._folder.parent)
        groups = self._files().values()
        named = [file for file in chain.from_iterable(groups) if self._key_in(file) == key] or [
            file for files in groups for file in files if file.stem == key and not self._usable(file, files)
        ]
        if not named:
            raise self._not_found(key, [self._key_in(files[0]) for files in groups])
        _check_single(named[0], named)
        try:
            disk.remove(str(named[0]))
            disk.sync_file(str(self._folder))
        except OSError as error:
            raise self._unusable(error) from error

    def _paths(self) -> list[Path]:
        try:
            return [self._folder / name for name in sorted(os.listdir(self._folder)) if is_definition(name)]
        except FileNotFoundError:
            return []
        except OSError as error:
            raise self._unusable(error) from error

    def _files(self) -> dict[str, list[Path]]:
        """The files, grouped by the `file_identity` of the key that each holds."""
        files: dict[str, list[Path]] = {}
        for file in self._paths():
            files.setdefault(file_identity(self._key_in(file)), []).append(file)
        return files

    def _new_file(self, key: str) -> Path:
        """Named after the key, with a number if a file of that name holds another key."""
        taken = {file_identity(file.stem) for file in self._paths()}
        stems = chain([key], (f"{key}-{number}" for number in count(2)))
        return self._folder / f"{next(stem for stem in stems if file_identity(stem) not in taken)}.json"

    def _usable(self, file: Path, namesakes: Sequence[Path]) -> bool:
        try:
            self._read(file, namesakes)
        except InvalidInput:
            return False
        return True

    def _read(self, file: Path, namesakes: Sequence[Path]) -> T:
        _check_single(file, namesakes)
        where = shown(file)
        data = read_bytes(file, limits.DEFINITION_BYTES, where)
        if file not in self._parsed or self._parsed[file][0] != data:
            fields = read_json(decode_text(data, where), where)
            self._parsed[file] = data, parse(self._contract, fields, where)
        item = self._parsed[file][1]
        self._homes[item.key] = file
        return item

    def _key_in(self, file: Path) -> str:
        """A file that states no key goes by its name."""
        with suppress(InvalidInput):
            data = read_bytes(file, limits.DEFINITION_BYTES, "")
            if file not in self._keys or self._keys[file][0] != data:
                fields = read_json(decode(data, "").text, "")
                key = fields.get("key") if isinstance(fields, dict) else None
                self._keys[file] = data, key.strip() if isinstance(key, str) else ""
            if stated := self._keys[file][1]:
                return stated
        return shown(file.stem)

    def _not_found(self, key: str, known: Sequence[str]) -> NotFound:
        return NotFound(
            phrase(
                "There is no {noun} {key!r}. {hint}", noun=term(self._noun), key=key, hint=suggest(key, known)
            )
        )

    def _unusable(self, error: OSError) -> StorageError:
        return StorageError(
            phrase(
                "{folder} cannot be used: {cause}. Check that folder.",
                folder=shown(self._folder),
                cause=cause_of(error),
            )
        )

    # Last, since its name hides the built-in `list` from the annotations after it.
    def list(self) -> Definitions[T]:
        items, problems = [], []
        for files in self._files().values():
            for file in files:
                try:
                    items.append(self._read(file, files))
                except InvalidInput as error:
                    problems.append(str(error))
        return Definitions(tuple(sorted(items, key=lambda item: item.key)), tuple(problems))


def _check_single(file: Path, namesakes: Sequence[Path]) -> None:
    if others := [shown(each.name) for each in namesakes if each != file]:
        raise InvalidInput(
            phrase(
                "{file} names the same key as {others}. Keep one of the files.",
                file=shown(file),
                others=join(", ", others),
            )
        )
