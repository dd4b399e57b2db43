"""The text of a file's bytes, and a picture of one of its pages. Everything here blocks."""

import codecs
import io
import json
import re
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from typing import IO, NamedTuple, Self

from squad_core.documents import reader_process
from squad_core.documents.kinds import kind_of, unread_format
from squad_core.documents.reader_process import Answer, Kind, Request
from squad_core.files import encodings
from squad_core.files.user_files import check_size, decode
from squad_core.locales import phrase
from squad_core.model import limits
from squad_core.model.errors import InvalidInput
from squad_core.model.materials import Encoding
from squad_core.model.reasons import read_stored

_DECLARED = re.compile(rb"""<(?:meta[^>]+charset|\?xml[^>]+encoding)\s*=\s*["']?([\w-]+)""", re.I)


class Document(NamedTuple):
    text: str
    contents: str
    """What it holds, in a few words."""
    encoding: Encoding | None = None
    """The one that a web page was read in, unless it named its own."""


class Drawn(NamedTuple):
    jpeg: bytes
    pages: int


def document_text(data: bytes, suffix: str) -> str:
    """The text that a material with these bytes and this suffix, such as ".pdf", would give.

    If there is no text, InvalidInput says why, in a sentence that starts with "It".
    """
    check_size(len(data), limits.MATERIAL_BYTES, "It")
    if kind := kind_of(io.BytesIO(data), suffix):
        with Reader() as reader:
            return reader.read(kind, data).text
    try:
        return decode(data, "It").text
    except InvalidInput as error:
        raise unread_format(data, suffix) from error


def draw(kind: Kind, data: bytes, page: int) -> Drawn:
    """A page of a PDF or of a picture, counted from 1, at a size that every model takes."""
    with Reader() as reader:
        answer, body = reader.ask(Request(kind, len(data), page=page), data)
    return Drawn(body, answer.pages)


class Reader:
    """Reads documents in a child process, which starts with the first and again after one that ends it."""

    def __init__(self, *, first_only: bool = False) -> None:
        self._first_only = first_only
        self._open = ExitStack()
        self._child: tuple[subprocess.Popen[bytes], IO[bytes]] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._child = None
        with suppress(BrokenPipeError):
            self._open.close()

    def read(self, kind: Kind, data: bytes) -> Document:
        encoding = None
        if kind is Kind.WEB_PAGE:
            data, encoding = page_in_utf_8(data)
        answer, body = self.ask(Request(kind, len(data), self._first_only), data)
        return Document(body.decode(), answer.contents, encoding)

    def ask(self, request: Request, data: bytes) -> tuple[Answer, bytes]:
        process, errors = self._child = self._child or self._start()
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):
            reader_process.send(process.stdin, request, data)
        if (line := process.stdout.readline()).endswith(b"\n"):
            answer = Answer._make(map(read_stored, json.loads(line)))
            if answer.problem:
                raise InvalidInput(answer.problem)
            if answer.size > limits.MATERIAL_BYTES:
                self.__exit__()
                check_size(answer.size, limits.MATERIAL_BYTES, phrase("Its text"))
            if len(body := process.stdout.read(answer.size)) == answer.size:
                return answer, body
        failure = _failure(process.wait(), errors)
        self.__exit__()
        raise failure

    def _start(self) -> tuple[subprocess.Popen[bytes], IO[bytes]]:
        command = [sys.executable, "-P", "-m", reader_process.__name__]
        errors = self._open.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors)
        self._open.enter_context(process)
        self._open.callback(process.kill)
        return process, errors


def _failure(status: int, errors: IO[bytes]) -> InvalidInput:
    if status < 0:
        return InvalidInput(
            phrase(
                "It is damaged, or needs over {limit:,} MB of memory or {seconds} s to read."
                " Split it, or save it again.",
                limit=limits.READER_MEMORY_BYTES // limits.MB,
                seconds=limits.READER_S,
            )
        )
    errors.seek(0)
    cause = errors.read().decode(errors="replace").strip().rpartition("\n")[2][:200]
    return InvalidInput(phrase("It made the reader fail ({cause}). Save it again.", cause=cause))


def page_in_utf_8(data: bytes) -> tuple[bytes, Encoding | None]:
    """An editor that saves a page in Unicode leaves its old declaration, so that counts only for other bytes."""
    if not encodings.unicode_in(lambda: [data]) and (declared := _DECLARED.search(data[:8192])):
        with suppress(LookupError, UnicodeError):
            name = codecs.lookup(declared[1].decode()).name
            # A declaration that could be read as ASCII is not in UTF-16.
            if not name.startswith("utf-"):
                return data.decode(encodings.WIDER_CODECS.get(name, name)).encode(), None
    text, encoding = decode(data, "It")
    return text.encode(), encoding
