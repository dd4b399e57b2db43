"""What kind of file a server sent, and its text."""

import codecs
import re
from contextlib import suppress
from email.message import Message
from pathlib import PurePosixPath

import httpx

from squad_core.documents.reading import document_text
from squad_core.model.errors import InvalidInput
from squad_core.web.responses import WebError

_OFFICE = "application/vnd.openxmlformats-officedocument"
_SUFFIXES = {
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "text/csv": ".csv",
    "application/pdf": ".pdf",
    "application/epub+zip": ".epub",
    "application/vnd.oasis.opendocument.spreadsheet": ".ods",
    f"{_OFFICE}.wordprocessingml.document": ".docx",
    f"{_OFFICE}.spreadsheetml.sheet": ".xlsx",
    f"{_OFFICE}.presentationml.presentation": ".pptx",
}
_TEXT_TYPE = re.compile(r"text/.+|.+[/+](json|xml|javascript)")
_TEXTS = (".html", ".csv", ".txt")
_HTML_START = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype html|html)", re.IGNORECASE)
_BINARY_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
"""Those of a zip file and of an old Office file."""
_CHARSET = re.compile(r"utf-(8|16)|iso(8859|2022)|cp\d|gb|big5|euc|shift_jis|koi8|mac-|tis|ascii")
"""Python has other codecs, such as punycode, that no page is written in."""
_AS_BROWSERS_READ = {
    "ascii": "cp1252",
    "iso8859-1": "cp1252",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "big5hkscs",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}


def _media_type(response: httpx.Response) -> str:
    return str(response.headers.get("Content-Type", "")).partition(";")[0].strip().lower()


def is_html(response: httpx.Response) -> bool:
    return _SUFFIXES.get(_media_type(response)) == ".html"


def suffix_of(response: httpx.Response, data: bytes) -> str:
    """By the declared type. Servers often send a download under a wrong or vague one, and then its name counts."""
    kind = _media_type(response)
    suffix = _SUFFIXES.get(kind) or (".txt" if _TEXT_TYPE.fullmatch(kind) else "")
    if data.startswith(b"%PDF-"):
        return ".pdf"
    if suffix and not (suffix in _TEXTS and data.startswith(_BINARY_STARTS)):
        return suffix
    if _HTML_START.match(data):
        return ".html"
    disposition = Message()
    disposition["Content-Disposition"] = response.headers.get("Content-Disposition", "")
    named = PurePosixPath(disposition.get_filename() or response.url.path).suffix.lower()
    if kind == "application/vnd.ms-excel" and named not in (".csv", ".xlsx"):
        return ".xls"
    return ".html" if named == ".htm" else named


def page_text(data: bytes, suffix: str, charset: str) -> str:
    """The text that the same file would give as a material, in the charset that the server named. It blocks."""
    try:
        text = document_text(_as_declared(data, charset) if suffix in _TEXTS else data, suffix)
    except InvalidInput as error:
        # The remedies after the cause are for someone who has the file.
        raise WebError(
            f"What is at this address cannot be read. {str(error).partition('. Save ')[0]}"
        ) from None
    if not text.strip():
        raise WebError("The page has no text. It may need JavaScript, which is not run.")
    return text


def _as_declared(data: bytes, charset: str) -> bytes:
    """As UTF-8 with a byte order mark, which outranks a `<meta>` tag. Unchanged if the charset is of no use."""
    try:
        codec = codecs.lookup(charset).name
    except (LookupError, ValueError):
        return data
    if not _CHARSET.match(codec) or data.startswith(
        (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    ):
        return data
    if not data.isascii() and b"\0" not in data:
        # Many servers name a legacy charset for every file. Text in one is almost never valid UTF-8.
        with suppress(UnicodeError):
            return data.decode().encode("utf-8-sig")
    text = data.decode(_AS_BROWSERS_READ.get(codec, codec), errors="replace")
    # A stray byte is a fault in the page. Many mean that the server named the wrong charset.
    is_wrong = 10 * text.count("\ufffd") > len(text) - len(text.encode("ascii", errors="ignore")) + 10
    return data if is_wrong else text.encode("utf-8-sig")
