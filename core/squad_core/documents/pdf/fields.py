"""Puts the values of a page's form fields, and its comments, among its text."""

import ctypes
import re
from collections.abc import Callable, Iterator
from functools import partial

import pypdfium2 as pdfium  # type: ignore[import-untyped]

from squad_core.documents.pdf.fragments import Fragment

raw = pdfium.raw
_TICKED = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_WRITTEN = (raw.FPDF_FORMFIELD_TEXTFIELD, raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_COMMENTS = (raw.FPDF_ANNOT_TEXT, raw.FPDF_ANNOT_FREETEXT, raw.FPDF_ANNOT_HIGHLIGHT)
_EM = 10.0


def with_fields(page: pdfium.PdfPage, fragments: list[Fragment]) -> list[Fragment]:
    """Each goes beside the nearest text on its line, or else after the nearest text above it."""
    for field, top, bottom in _fields(page):
        upright = [(at, each) for at, each in enumerate(fragments) if not each.turns]
        if beside := [(at, each) for at, each in upright if top < each.line < bottom + 0.3 * each.em]:
            at, label = min(beside, key=lambda pair: _distance(field, pair[1]))
            field.line, field.em = label.line, label.em
            at += label.left < field.left
        else:
            above = [(top - each.line, -at) for at, each in upright if each.line <= top]
            at = 1 - min(above)[1] if above else 0
        fragments.insert(at, field)
    return fragments


def _distance(field: Fragment, text: Fragment) -> float:
    return max(field.left - text.right, text.left - field.right)


def _fields(page: pdfium.PdfPage) -> Iterator[tuple[Fragment, float, float]]:
    """Each with the lines of its top and bottom."""
    box = raw.FS_RECTF()
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        hidden = raw.FPDFAnnot_GetFlags(annotation) & raw.FPDF_ANNOT_FLAG_HIDDEN
        text = "" if hidden else _text(page, annotation)
        raw.FPDFAnnot_GetRect(annotation, box)
        raw.FPDFPage_CloseAnnot(annotation)
        if text:
            top, bottom = sorted((-box.top, -box.bottom))
            yield Fragment(text, box.left, box.right, min(bottom, top + _EM), _EM), top, bottom


def _text(page: pdfium.PdfPage, annotation: object) -> str:
    subtype = raw.FPDFAnnot_GetSubtype(annotation)
    if subtype in _COMMENTS:
        comment = _string(partial(raw.FPDFAnnot_GetStringValue, annotation, b"Contents"))
        return comment and f"[Comment: {comment}]"
    if subtype != raw.FPDF_ANNOT_WIDGET or not (form := page.formenv):
        return ""
    kind = raw.FPDFAnnot_GetFormFieldType(form, annotation)
    if kind in _TICKED:
        return "☑" if raw.FPDFAnnot_IsChecked(form, annotation) else "☐"
    value, hint, name = (
        _string(partial(get, form, annotation))
        for get in (
            raw.FPDFAnnot_GetFormFieldValue,
            raw.FPDFAnnot_GetFormFieldAlternateName,
            raw.FPDFAnnot_GetFormFieldName,
        )
    )
    name = hint or re.sub(r".*\.|\[\d+\]", "", name)
    return f"[{name}: {value}]" if value and kind in _WRITTEN else ""


def _string(get: Callable[[object, int], int]) -> str:
    size = get(None, 0)
    buffer = ctypes.create_string_buffer(size)
    get(ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return " ".join(buffer.raw[:-2].decode("utf-16-le", errors="replace").split())
