"""The operator's materials: finds them, copies them into a run, and extracts their text."""

import hashlib
import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from squad_core.documents.pdf import pdf_text
from squad_core.documents.reading import EXTRACTORS
from squad_core.files import disk, encodings
from squad_core.files.paths import file_identity
from squad_core.files.user_files import check_size, read_bytes, shown
from squad_core.model import limits
from squad_core.model.errors import InvalidInput, StorageError
from squad_core.model.materials import Encoding, Material
from squad_core.secrets import secret_files

COPIES = "materials"
TEXTS = "materials_text"
_NAME_BYTES = 240
"""Leaves room, in a file system's 255, for the number that tells namesakes apart."""
_Extractors = dict[str, Callable[[bytes], str]]
_Store = Callable[[Path, Iterable[bytes]], Path]
_LEFT_OUT = re.compile(r"\.git|\.DS_Store|Thumbs\.db|(\._|~\$).+")
"""Git's own folder, and what file managers and Word leave beside documents."""
_SAVE_AS = dict.fromkeys((".xlsx", ".xls", ".ods"), "CSV") | dict.fromkeys(
    (".doc", ".odt", ".wps", ".ppt", ".pptx"), "docx or PDF"
)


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


def survey(paths: Sequence[Path], *, exclude: Path | None = None) -> list[MaterialSource]:
    """Lists the files without opening any. One folder gives its contents; several each keep their name."""
    roots = {Path(os.path.realpath(os.path.expanduser(path))): path for path in paths}
    excluded = Path(os.path.realpath(exclude)) if exclude else None
    names = _Names()
    sources: list[MaterialSource] = []
    for root, given in roots.items():
        try:
            folder = stat.S_ISDIR(os.stat(root).st_mode)
        except OSError as error:
            raise InvalidInput(
                f"The material {shown(given)} cannot be used: {error.strerror}. Check the path."
            ) from error
        if root == excluded:
            raise InvalidInput(f"{shown(given)} is the data directory. Name the files that you want from it.")
        name = names.take(root.name if folder else Path(given).name)
        prefix = "" if len(roots) == 1 else f"{name}/"
        for source in _walk(root, prefix, excluded) if folder else [_file(root, name)._replace(named=True)]:
            check_size(source.size, limits.MATERIAL_BYTES, f"The material {shown(source.path)}")
            sources.append(source._replace(origin=shown(root)))
            if len(sources) > limits.MATERIALS:
                raise InvalidInput(
                    f"With {shown(given)} the materials pass the limit of {limits.MATERIALS:,} files."
                    " Name a smaller folder."
                )
    return sources


def preview(
    sources: Sequence[MaterialSource], stop: Callable[[], bool] = lambda: False
) -> tuple[Material, ...]:
    """What `gather` would return, with nothing written. A PDF is read only as far as its first text."""
    extractors = EXTRACTORS | {".pdf": partial(pdf_text, first_only=True)}
    return tuple(_read(source, extractors) for source in takewhile(lambda _: not stop(), sources))


def gather(sources: Sequence[MaterialSource], context: Path) -> tuple[Material, ...]:
    """Copies the sources and writes their text. All of it is on disk when this returns."""
    materials: list[Material] = []
    written: set[Path] = set()
    try:
        for source in sources:
            materials.append(_read(source, EXTRACTORS, partial(_store, context, written)))
        # Syncing after all the writes lets the file system commit them together.
        for file in written:
            disk.sync_file(str(context / file))
    except OSError as error:
        raise StorageError(
            f"The materials cannot be copied to {shown(context)}: {error.strerror}. Check the data directory."
        ) from error
    return tuple(materials)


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

    def __init__(self) -> None:
        self._copies: dict[str, int] = {}

    def take(self, wanted: str) -> str:
        wanted = re.sub(r"[\x00-\x1f\x7f-\x9f]", "_", shown(wanted)) or "root"
        name = wanted = wanted.encode()[-_NAME_BYTES:].decode(errors="ignore")
        stem, suffix = os.path.splitext(wanted)
        while file_identity(name) in self._copies:
            self._copies[file_identity(wanted)] += 1
            name = f"{stem}-{self._copies[file_identity(wanted)]}{suffix}"
        self._copies[file_identity(name)] = 1
        return name


def _walk(root: Path, prefix: str, excluded: Path | None) -> Iterator[MaterialSource]:
    folders = [(root, prefix)]
    while folders:
        folder, prefix = folders.pop()
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            name = prefix.rstrip("/") or _Names().take(folder.name)
            yield MaterialSource(folder, name, problem=f"This folder cannot be read: {error.strerror}.")
            continue
        names = _Names()
        inner = []
        for entry in entries:
            path = Path(entry.path)
            if _LEFT_OUT.fullmatch(entry.name) or path == excluded:
                continue
            name = prefix + names.take(entry.name)
            if why := secret_files.why_by_name(entry.name, folder=os.path.isdir(path)):
                yield MaterialSource(path, name, problem=_withheld(why))
            elif entry.is_symlink():
                yield _link(path, name, root, excluded)
            elif entry.is_dir():
                inner.append((path, f"{name}/"))
            else:
                yield _file(path, name)
        folders.extend(reversed(inner))


def _link(path: Path, name: str, root: Path, excluded: Path | None) -> MaterialSource:
    target = Path(os.path.realpath(path))
    if not target.is_relative_to(root):
        leads = "out of the folder"
    elif excluded and excluded.is_relative_to(root) and target.is_relative_to(excluded):
        leads = "into the data directory"
    elif ".git" in target.relative_to(root).parts:
        leads = "into .git"
    elif os.path.isdir(target):
        leads = "to a folder that is included under its own name"
    elif why := secret_files.why_by_path(target.relative_to(root).as_posix()):
        return MaterialSource(path, name, problem=_withheld(f"leads to a file that {why}"))
    else:
        return _file(target, name)
    return MaterialSource(path, name, problem=f"This link leads {leads}, so it was not followed.")


def _withheld(why: str) -> str:
    return f"It {why}, so it was withheld to keep secrets from models. To include it, name it on its own."


def _file(path: Path, name: str) -> MaterialSource:
    try:
        status = os.stat(path)
    except OSError as error:
        return MaterialSource(path, name, problem=f"It cannot be read: {error.strerror}.")
    if not stat.S_ISREG(status.st_mode):
        return MaterialSource(path, name, problem="It is a pipe, socket or device, so it was not read.")
    return MaterialSource(path, name, status.st_size)


def _read(source: MaterialSource, extractors: _Extractors, store: _Store | None = None) -> Material:
    """The text comes from the copy, so the two agree even if the original changes meanwhile."""
    material = Material(path=source.name, size=source.size, problem=source.problem, origin=source.origin)
    if source.problem:
        return material
    extractor = extractors.get(Path(source.name).suffix.lower())
    extract = extractor and lru_cache(maxsize=1)(extractor)
    try:
        if not source.named and (why := _why_secret(source.path, extract)):
            return material.but(problem=_withheld(why))
        path = store(Path(COPIES, source.name), _content(source.path)) if store else source.path
        digest, size = hashlib.sha256(), 0
        for piece in _content(path):
            digest.update(piece)
            size += len(piece)
        material = material.but(size=size, sha256=digest.hexdigest())
        text, encoding = _text(path, extract)
        if not any(piece.strip() for piece in text()):
            return material.but(problem="It is empty.")
        if store:
            store(Path(TEXTS, source.name), map(str.encode, text()))
        return material.but(text_path=source.name, encoding=encoding)
    except InvalidInput as error:
        return material.but(problem=str(error))
    except MemoryError:
        return material.but(problem="There is not enough memory to read it. Split it.")


def _why_secret(path: Path, extractor: Callable[[bytes], str] | None) -> str:
    """Judged before anything is copied. A document that gives no text is judged by its bytes alone."""
    if not (why := secret_files.why_by_content(path)) and extractor:
        with suppress(InvalidInput):
            return secret_files.why_in_text(_text(path, extractor)[0]())
    return why


def _content(path: Path) -> Iterator[bytes]:
    """As much as the file held when it was opened: a log that grows cannot pass the limit."""
    try:
        with disk.open_regular(path) as file:
            left = os.fstat(file.fileno()).st_size
            check_size(left, limits.MATERIAL_BYTES, "It")
            while piece := file.read(min(left, limits.MB)):
                left -= len(piece)
                yield piece
    except FileNotFoundError as error:
        raise InvalidInput("It does not exist. Check the path.") from error
    except OSError as error:
        raise InvalidInput(f"It cannot be read: {error.strerror}. Check its path and rights.") from error


def _text(
    path: Path, extractor: Callable[[bytes], str] | None
) -> tuple[Callable[[], Iterable[str]], Encoding | None]:
    if extractor:
        whole = extractor(read_bytes(path, limits.MATERIAL_BYTES, "It"))
        return lambda: [whole], None
    try:
        encoding = encodings.encoding_of(path)
    except InvalidInput as error:
        if form := _SAVE_AS.get(path.suffix.lower()):
            raise InvalidInput(f"Its format is not read. Save it as {form}.") from error
        raise
    return partial(encodings.pieces, path, encoding), encoding
