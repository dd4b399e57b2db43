"""The one rule for which files hold secrets, by name and by content. Materials and projects both follow it."""

import io
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

from squad_core.files.disk import open_regular
from squad_core.locales import phrase, term
from squad_core.model import limits
from squad_core.model.errors import InvalidInput
from squad_core.secrets import patterns

_NAMED = phrase("is named like a file of secrets")
_BACKUP = re.compile(r"(?:~|\.(?:bak|backup|old|orig|save|swp|\d+)| copy| \(\d+\))+\Z")
_SPECIMEN = re.compile(r"(?<![a-z])(?:example|sample|template|tmpl|dist|schema)(?![a-z])|\.pub\Z")
_DOCUMENT_OR_CODE = re.compile(
    r"\.(?:md|rst|docx?|pdf|html?|py|[cm]?[jt]sx?|go|rs|rb|java|c|h|png|jpe?g|svg)\Z"
)
_FOLDERS = frozenset({".ssh", ".aws", ".gnupg", ".kube", ".password-store", ".secrets"})
_FILES = re.compile(
    r"\.env(?:[._-].*)?|.*\.env(?:\.[a-z]+)?|[._]netrc|\.my\.cnf|\.dev\.vars|kubeconfig|pgpass\.conf"
    r"|\.(?:envrc|npmrc|pypirc|pgpass|htpasswd|s3cfg|boto|dockercfg|vault[_-]pass.*|(?:ba|z)?sh_history)"
    r"|(?:.*[._-])?id_(?:rsa|dsa|ecdsa|ed25519).*|ssh_host_.*_key"
    r"|.*\.(?:p12|pfx|jks|keystore|kdbx|ppk|keytab|tfstate|secrets?)"
    r"|(?:.*[._ -])?(?:credentials?|creds|secrets?|passwords|access_?keys)(?:\.[a-z]+(?=\.))?"
    r"(?:\.(?:json|ya?ml|toml|ini|cfg|conf|csv|xml|properties|tfvars))?"
    r"|client_secret.*\.json|(?:credentials|secrets?|passwords?|token|api[_-]?keys?)\.txt|token\.json|\.(?:.*[_-])?token"
)
_NO_PRIVATE_KEY = re.compile(rb"PK\x03\x04|\s*(?:<|ssh-|ecdsa-|-----BEGIN [A-Z ]*(?:PUBLIC KEY|CERTIFICATE))")
"""The start of a `.key` file that is a Keynote presentation, a public key or a certificate."""
_DER_KEY = re.compile(
    rb"\x30(?:\x82..|\x81.|[\x2e-\x7f])\x02\x01[\0\1](?:\x30.\x06|\x02[\x81\x82]|\x04[ 0B])", re.S
)
"""PKCS #8, PKCS #1 or SEC 1: a sequence that opens with its version."""
_PIECE = 128 * 1024
_ARCHIVE_DEPTH, _ARCHIVE_MEMBERS, _UNPACKED_BYTES = 2, 2000, 32 * limits.MB


def why_by_name(name: str, *, folder: bool = False) -> str:
    """Why a file or folder of this name is withheld, in words that follow "It". Empty if it is not."""
    name = _plain(name)
    if name in _FOLDERS or (folder and name == ".env"):
        return _NAMED
    ordinary = folder or _SPECIMEN.search(name) or _DOCUMENT_OR_CODE.search(name)
    return _NAMED if not ordinary and _FILES.fullmatch(name) else ""


def why_by_path(path: str) -> str:
    """As `why_by_name`, for a file and the folders on the way to it."""
    *folders, name = path.split("/")
    return why_by_name(name) or next(filter(None, (why_by_name(each, folder=True) for each in folders)), "")


def in_tree(folder: str, withheld: Iterable[str]) -> list[Path]:
    """What to hide from a program that can see the operator's own tree.

    That is what its copy was made without, and the files at its top that are named like secrets, which git may ignore.
    """
    at_top = (each for each in Path(folder).glob("*") if why_by_name(each.name))
    return [each for each in (*at_top, *(Path(folder, path) for path in withheld)) if os.path.isfile(each)]


def why_by_content(path: Path) -> str:
    """Why the file's content is withheld. Empty if it is not, or if it cannot be read and so cannot be copied."""
    with suppress(OSError, InvalidInput), open_regular(path) as file:
        return _why_in_file(path.name, file, _ARCHIVE_DEPTH)
    return ""


def why_in_text(pieces: Iterable[str]) -> str:
    before = ""
    for piece in pieces:
        window = before + piece
        if kind := next((each.kind for each in patterns.find(window) if each.certain), ""):
            return phrase("holds {kind}", kind=term(kind))
        before = window[-1024:]
    return ""


def _plain(name: str) -> str:
    return _BACKUP.sub("", name.casefold().strip())


def _why_in_file(name: str, file: IO[bytes], depth: int) -> str:
    start = file.read(512)
    file.seek(0)
    if _DER_KEY.match(start):
        return phrase("holds a private key")
    if start and _plain(name).endswith(".key") and not _NO_PRIVATE_KEY.match(start):
        return _NAMED
    # Secrets are ASCII. Without its zero bytes, that reads the same in UTF-16, UTF-32 and any legacy encoding.
    pieces = (each.replace(b"\0", b"").decode("latin-1") for each in iter(partial(file.read, _PIECE), b""))
    return why_in_text(pieces) or (_why_in_archive(name, start, file, depth - 1) if depth else "")


def _why_in_archive(name: str, start: bytes, file: IO[bytes], depth: int) -> str:
    file.seek(0)
    left = _UNPACKED_BYTES
    # Each format's reader has errors of its own for a damaged or encrypted archive, which then counts as plain bytes.
    with suppress(Exception):
        for path, member in islice(_members(name, start, file), _ARCHIVE_MEMBERS):
            if why_by_path(path):
                return phrase("holds a file that {why}", why=_NAMED)
            left -= len(data := member.read(left))
            if why := _why_in_file(path, io.BytesIO(data), depth):
                return phrase("holds a file that {why}", why=why)
    return ""


def _members(name: str, start: bytes, file: IO[bytes]) -> Iterator[tuple[str, IO[bytes]]]:
    import gzip
    import tarfile
    import zipfile

    if start.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(file) as archive:
            yield from ((each.filename, archive.open(each)) for each in archive.infolist())
    elif start.startswith(b"\x1f\x8b"):
        yield name.removesuffix(".gz"), io.BytesIO(gzip.GzipFile(fileobj=file).read(_UNPACKED_BYTES))
    elif start[257:262] == b"ustar":
        with tarfile.open(fileobj=file) as tar:
            yield from ((each.name, got) for each in tar if each.isfile() and (got := tar.extractfile(each)))
