"""The operator's materials: finds them, copies them into a run, and extracts their text."""

import hashlib
import os
import re
import shutil
import stat
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, lru_cache, partial
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from squad_core.documents import NO_TEXT, PICTURE, zips
from squad_core.documents.kinds import kind_of, unread_format
from squad_core.documents.reader_process import Kind
from squad_core.documents.reading import Reader
from squad_core.files import disk, encodings
from squad_core.files.paths import file_identity
from squad_core.files.user_files import check_size, read_bytes, shown
from squad_core.locales import phrase
from squad_core.model import limits
from squad_core.model.errors import InvalidInput, StorageError, cause_of
from squad_core.model.materials import Encoding, Material
from squad_core.secrets import secret_files

COPIES = "materials"
TEXTS = "materials_text"
_NAME_BYTES = 240
"""Leaves room, in a file system's 255, for the number that tells namesakes apart."""
_Store = Callable[[Path, Iterable[bytes]], Path]
_LEFT_OUT = re.compile(r"\.git|\.DS_Store|__MACOSX|Thumbs\.db|(\._|~\$|\.~lock\.).+")
"""Git's own folder, and what file managers and office programs leave beside documents."""


class MaterialSource(NamedTuple):
    """A file that the operator gave as a material, before it is read."""

    path: Path
    name: str
    """Where it goes under context/materials/."""
    size: int = 0
    problem: str = ""
    """Why it will not be copied."""
    origin: str = ""
    """The file or folder that the operator named."""
    named: bool = False
    """Whether it was named on its own, so that it is read whatever it holds."""
    member: int | None = None
    """Its number in the zip at `path`, if it is in one."""


class _Text(NamedTuple):
    pieces: Callable[[], Iterable[str]]
    encoding: Encoding | None = None
    contents: str = ""


def survey(
    paths: Sequence[Path], *, exclude: Path | None = None, taken: Iterable[str] = ()
) -> list[MaterialSource]:
    """Lists the files, and those in each zip. One folder gives its contents; several each keep their name.

    `taken` has the paths of a run's materials so far. A new file or folder of such a name gets a number.
    """
    roots = {Path(os.path.realpath(os.path.expanduser(path))): path for path in paths}
    excluded = Path(os.path.realpath(exclude)) if exclude else None
    names = _Names(each.partition("/")[0] for each in taken)
    sources: list[MaterialSource] = []
    for root, given in roots.items():
        try:
            folder = stat.S_ISDIR(os.stat(root).st_mode)
        except OSError as error:
            raise InvalidInput(
                phrase(
                    "The material {given} cannot be used: {cause}. Check the path.",
                    given=shown(given),
                    cause=cause_of(error),
                )
            ) from error
        if root == excluded:
            raise InvalidInput(
                phrase(
                    "{given} is the data directory. Name the files that you want from it.", given=shown(given)
                )
            )
        found: Iterable[MaterialSource]
        if not folder:
            found = _file(root, names.take(Path(given).name), named=True)
        elif len(roots) == 1:
            found = _walk(root, "", names, excluded)
        else:
            found = _walk(root, f"{names.take(root.name)}/", _Names(), excluded)
        for source in found:
            check_size(
                source.size, limits.MATERIAL_BYTES, phrase("The material {path}", path=shown(source.path))
            )
            sources.append(source._replace(origin=shown(root)))
            if len(sources) > limits.MATERIALS:
                raise InvalidInput(
                    phrase(
                        "With {given} the materials pass the limit of {limit:,} files. Name a smaller folder.",
                        given=shown(given),
                        limit=limits.MATERIALS,
                    )
                )
    return sources


def preview(
    sources: Sequence[MaterialSource], stop: Callable[[], bool] = lambda: False
) -> tuple[Material, ...]:
    """What `gather` would return, with nothing written. A long document is read only as far as its first text."""
    with Reader(first_only=True) as reader:
        return tuple(_read_all(takewhile(lambda _: not stop(), sources), reader))


def gather(sources: Sequence[MaterialSource], context: Path) -> tuple[Material, ...]:
    """Copies the sources and writes their text. All of it is on disk when this returns."""
    written: set[Path] = set()
    try:
        with Reader() as reader:
            materials = tuple(_read_all(sources, reader, partial(_store, context, written)))
        # Syncing after all the writes lets the file system commit them together.
        for file in written:
            disk.sync_file(str(context / file))
    except OSError as error:
        raise StorageError(
            phrase(
                "The materials cannot be copied to {context}: {cause}. Check the data directory.",
                context=shown(context),
                cause=cause_of(error),
            )
        ) from error
    return materials


def _store(context: Path, written: set[Path], file: Path, pieces: Iterable[bytes]) -> Path:
    path = context / file
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    disk.create(str(path), b"")
    try:
        with open(path, "ab") as copy:
            copy.writelines(pieces)
    except InvalidInput:
        path.unlink()
        raise
    written.update((file, *file.parents))
    return path


class _Names:
    """Gives the entries of one folder names that are printable and distinct on any file system."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._copies = dict.fromkeys(map(file_identity, taken), 1)

    def take(self, wanted: str) -> str:
        wanted = re.sub(r"[\x00-\x1f\x7f-\x9f]", "_", shown(wanted)) or "root"
        name = wanted = wanted.encode()[-_NAME_BYTES:].decode(errors="ignore")
        stem, suffix = os.path.splitext(wanted)
        while file_identity(name) in self._copies:
            self._copies[file_identity(wanted)] += 1
            name = f"{stem}-{self._copies[file_identity(wanted)]}{suffix}"
        self._copies[file_identity(name)] = 1
        return name


def _walk(root: Path, prefix: str, names: _Names, excluded: Path | None) -> Iterator[MaterialSource]:
    folders = [(root, prefix, names)]
    while folders:
        folder, prefix, names = folders.pop()
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            name = prefix.rstrip("/") or names.take(folder.name)
            yield MaterialSource(
                folder, name, problem=phrase("This folder cannot be read: {cause}.", cause=cause_of(error))
            )
            continue
        inner = []
        for entry in entries:
            path = Path(entry.path)
            if _LEFT_OUT.fullmatch(entry.name) or path == excluded:
                continue
            name = prefix + names.take(entry.name)
            if why := secret_files.why_by_name(entry.name, folder=os.path.isdir(path)):
                yield MaterialSource(path, name, problem=_withheld(why))
            elif entry.is_symlink():
                yield from _link(path, name, root, excluded)
            elif entry.is_dir():
                inner.append((path, f"{name}/", _Names()))
            else:
                yield from _file(path, name)
        folders.extend(reversed(inner))


def _link(path: Path, name: str, root: Path, excluded: Path | None) -> list[MaterialSource]:
    target = Path(os.path.realpath(path))
    if not target.is_relative_to(root):
        leads = phrase("out of the folder")
    elif excluded and excluded.is_relative_to(root) and target.is_relative_to(excluded):
        leads = phrase("into the data directory")
    elif ".git" in target.relative_to(root).parts:
        leads = phrase("into .git")
    elif os.path.isdir(target):
        leads = phrase("to a folder that is included under its own name")
    elif why := secret_files.why_by_path(target.relative_to(root).as_posix()):
        return [MaterialSource(path, name, problem=_withheld(phrase("leads to a file that {why}", why=why)))]
    else:
        return _file(target, name)
    return [
        MaterialSource(
            path, name, problem=phrase("This link leads {leads}, so it was not followed.", leads=leads)
        )
    ]


def _withheld(why: str) -> str:
    return phrase(
        "It {why}, so it was withheld to keep secrets from models. To include it, name it on its own.",
        why=why,
    )


def _file(path: Path, name: str, named: bool = False) -> list[MaterialSource]:
    try:
        status = os.stat(path)
    except OSError as error:
        return [
            MaterialSource(path, name, problem=phrase("It cannot be read: {cause}.", cause=cause_of(error)))
        ]
    if not stat.S_ISREG(status.st_mode):
        return [
            MaterialSource(path, name, problem=phrase("It is a pipe, socket or device, so it was not read."))
        ]
    whole = MaterialSource(path, name, status.st_size, named=named)
    if not name.lower().endswith(".zip") or whole.size > limits.MATERIAL_BYTES:
        return [whole]
    try:
        return list(_in_zip(path, name)) or [whole._replace(problem=phrase("It is empty."))]
    except InvalidInput as error:
        return [whole._replace(problem=str(error))]


def _in_zip(path: Path, name: str) -> Iterator[MaterialSource]:
    """A zip is taken as a folder of its name, so what it holds is screened even if it was named on its own."""
    names: dict[str, _Names] = defaultdict(_Names)
    folders: dict[tuple[str, str], str] = {}
    for member in zips.members(path):
        if any(map(_LEFT_OUT.fullmatch, member.parts)):
            continue
        folder = name
        for part in member.parts[:-1]:
            if (folder, part) not in folders:
                folders[folder, part] = f"{folder}/{names[folder].take(part)}"
            folder = folders[folder, part]
        why = secret_files.why_by_path("/".join(member.parts))
        place, problem = (
            f"{folder}/{names[folder].take(member.parts[-1])}",
            _withheld(why) if why else member.problem,
        )
        yield MaterialSource(path, place, member.size, problem, member=member.number)


def _read_all(
    sources: Iterable[MaterialSource], reader: Reader, store: _Store | None = None
) -> Iterator[Material]:
    # A zip's table of contents is read once for all of its files.
    opened = lru_cache(maxsize=1)(zipfile.ZipFile)
    for source in sources:
        material = Material(path=source.name, size=source.size, problem=source.problem, origin=source.origin)
        try:
            if not source.problem:
                with _on_disk(source, opened) as path:
                    material = _read(material, path, source.named, reader, store)
        except InvalidInput as error:
            material = material.but(problem=str(error))
        yield material


@contextmanager
def _on_disk(source: MaterialSource, opened: Callable[[Path], zipfile.ZipFile]) -> Iterator[Path]:
    if source.member is None:
        yield source.path
        return
    with tempfile.TemporaryDirectory(prefix="agent-squad-") as folder:
        path = Path(folder, Path(source.name).name)
        with zips.faults_explained(), open(path, "wb") as file:
            archive = opened(source.path)
            entry = archive.infolist()[source.member]
            check_size(entry.file_size, limits.MATERIAL_BYTES, phrase("It"))
            with archive.open(entry) as member:
                shutil.copyfileobj(member, file)
        yield path


def _read(material: Material, original: Path, named: bool, reader: Reader, store: _Store | None) -> Material:
    """The text comes from the copy, so the two agree even if the original changes meanwhile."""
    text_of = partial(_text, suffix=Path(material.path).suffix, extract=cache(partial(_extract, reader)))
    if not named and (why := _why_secret(original, text_of)):
        return material.but(problem=_withheld(why))
    path = store(Path(COPIES, material.path), _content(original)) if store else original
    digest, size = hashlib.sha256(), 0
    for piece in _content(path):
        digest.update(piece)
        size += len(piece)
    material = material.but(size=size, sha256=digest.hexdigest())
    if isinstance(text := text_of(path), _Text):
        material = material.but(text_path=material.path, encoding=text.encoding, contents=text.contents)
        pieces: Iterable[bytes] = map(str.encode, text.pieces())
    else:
        # Agents see only the folder of texts, so each file needs something there: the picture, or why it has none.
        material = material.but(problem=text)
        pieces = _content(path) if text == PICTURE else [f"{NO_TEXT} {text}\n".encode()]
    if store:
        store(Path(TEXTS, material.path), pieces)
    return material


def _why_secret(path: Path, text_of: Callable[..., _Text | str]) -> str:
    """Judged before anything is copied. Plain text, and a document that gives none, are judged by their bytes."""
    if not (why := secret_files.why_by_content(path)) and isinstance(
        text := text_of(path, plain=False), _Text
    ):
        return secret_files.why_in_text(text.pieces())
    return why


def _content(path: Path) -> Iterator[bytes]:
    """As much as the file held when it was opened: a log that grows cannot pass the limit."""
    try:
        with disk.open_regular(path) as file:
            left = os.fstat(file.fileno()).st_size
            check_size(left, limits.MATERIAL_BYTES, phrase("It"))
            while piece := file.read(min(left, limits.MB)):
                left -= len(piece)
                yield piece
    except FileNotFoundError as error:
        raise InvalidInput(phrase("It does not exist. Check the path.")) from error
    except OSError as error:
        raise InvalidInput(
            phrase("It cannot be read: {cause}. Check its path and rights.", cause=cause_of(error))
        ) from error


def _text(
    path: Path, suffix: str, extract: Callable[[Kind, bytes], _Text | str], plain: bool = True
) -> _Text | str:
    """The file's text, or why it has none. Plain text is read only if `plain`."""
    try:
        with disk.open_regular(path) as file:
            start = file.read(4096)
            file.seek(0)
            kind = kind_of(file, suffix)
        if kind:
            return (
                PICTURE
                if kind is Kind.PICTURE
                else extract(kind, read_bytes(path, limits.MATERIAL_BYTES, phrase("It")))
            )
        if not plain:
            return ""
        with suppress(InvalidInput):
            pieces = partial(encodings.pieces, path, encoding := encodings.encoding_of(path))
            return (
                _Text(pieces, encoding)
                if any(piece.strip() for piece in pieces())
                else phrase("It is empty.")
            )
        return str(unread_format(start, suffix))
    except InvalidInput as error:
        return str(error)
    except OSError as error:
        return phrase("It cannot be read: {cause}. Check its path and rights.", cause=cause_of(error))
    except MemoryError:
        return phrase("There is not enough memory to read it. Split it.")


def _extract(reader: Reader, kind: Kind, data: bytes) -> _Text | str:
    try:
        text, contents, encoding = reader.read(kind, data)
    except InvalidInput as error:
        return str(error)
    # In pieces, so that other threads get their turn while it is screened and written.
    starts = range(0, len(text), encodings.PIECE)
    return _Text(lambda: (text[start : start + encodings.PIECE] for start in starts), encoding, contents)
