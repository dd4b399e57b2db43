"""Puts the parts of a Word file together."""

import io
from datetime import UTC, datetime
from importlib.resources import files
from string import Template

from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.package import Package

from squad_core.exporting.report import Report
from squad_core.exporting.word.body import FOOTER, Body
from squad_core.exporting.word.markup import element, field, root
from squad_core.exporting.word.runs import Runs
from squad_core.model.text import Language

_LOOKS = {
    Language.EN: {
        "size": "22",
        "line": "271",
        "cell_line": "250",
        "title": "48",
        "title_align": "left",
        "body_align": "left",
    },
    Language.ZH: {
        "size": "21",
        "line": "259",
        "cell_line": "290",
        "title": "44",
        "title_align": "center",
        "body_align": "both",
    },
}
"""What `styles.xml` leaves open. Sizes are in half points, `line` in 240ths, and `cell_line` in twips."""
_SEPARATORS = {"-1": "separator", "0": "continuationSeparator"}
_LONGEST_PROPERTY = 255


def write(report: Report) -> bytes:
    package, text, notes = Package(), Runs(report.language), Runs(report.language)
    body = Body(text)
    content = root("document", body.sections(report.sections))
    document = Part(PackURI("/word/document.xml"), CONTENT_TYPE.WML_DOCUMENT_MAIN, content, package)
    package.relate_to(document, RELATIONSHIP_TYPE.OFFICE_DOCUMENT)

    def add(id: str, name: str, content_type: str, relationship: str, content: bytes) -> Part:
        part = Part(PackURI(f"/word/{name}"), content_type, content, package)
        document.load_rel(relationship, part, id)
        return part

    styles = Template(files(__package__).joinpath("styles.xml").read_text("utf-8")).substitute(
        _LOOKS[report.language]
    )
    footer = element(
        "p", element("pPr", element("pStyle", val="Footer")), field("PAGE", element("r", element("t", "1")))
    )
    add("styles", "styles.xml", CONTENT_TYPE.WML_STYLES, RELATIONSHIP_TYPE.STYLES, styles.encode())
    add("settings", "settings.xml", CONTENT_TYPE.WML_SETTINGS, RELATIONSHIP_TYPE.SETTINGS, _settings())
    add("fonts", "fontTable.xml", CONTENT_TYPE.WML_FONT_TABLE, RELATIONSHIP_TYPE.FONT_TABLE, _fonts())
    add("lists", "numbering.xml", CONTENT_TYPE.WML_NUMBERING, RELATIONSHIP_TYPE.NUMBERING, body.numbering())
    add(FOOTER, "footer1.xml", CONTENT_TYPE.WML_FOOTER, RELATIONSHIP_TYPE.FOOTER, root("ftr", footer))
    footnotes = add(
        "notes",
        "footnotes.xml",
        CONTENT_TYPE.WML_FOOTNOTES,
        RELATIONSHIP_TYPE.FOOTNOTES,
        _footnotes(report, notes),
    )
    for picture, id in body.pictures.items():
        add(
            id,
            f"media/{id}.{picture.format}",
            f"image/{picture.format}",
            RELATIONSHIP_TYPE.IMAGE,
            picture.content,
        )
    for part, runs in ((document, text), (footnotes, notes)):
        for address, id in runs.links.items():
            part.load_rel(RELATIONSHIP_TYPE.HYPERLINK, address, id, is_external=True)
    properties = package.core_properties
    properties.title, properties.last_modified_by = report.title[:_LONGEST_PROPERTY], ""
    properties.created = datetime.now(UTC)
    package.save(file := io.BytesIO())
    return file.getvalue()


def _footnotes(report: Report, runs: Runs) -> bytes:
    tight = element("pPr", element("spacing", after=0, line=240, lineRule="auto"))
    separators = (
        element("footnote", element("p", tight, element("r", element(kind))), type=kind, id=id)
        for id, kind in _SEPARATORS.items()
    )
    opening = (
        element("pPr", element("pStyle", val="FootnoteText")),
        element("r", element("rPr", element("rStyle", val="FootnoteReference")), element("footnoteRef")),
        runs.text(" "),
    )
    notes = (
        element("footnote", element("p", *opening, runs.line(line)), id=number)
        for number, line in enumerate(report.footnotes, 1)
    )
    return root("footnotes", *separators, *notes)


def _settings() -> bytes:
    """Without the compatibility mode, Word would open the file as one from 2007."""
    mode = element(
        "compatSetting", name="compatibilityMode", uri="http://schemas.microsoft.com/office/word", val=15
    )
    return root(
        "settings",
        element("characterSpacingControl", val="compressPunctuation"),
        element("footnotePr", *(element("footnote", id=id) for id in _SEPARATORS)),
        element("compat", element("doNotExpandShiftReturn"), mode),
    )


def _fonts() -> bytes:
    """Tells a machine that lacks one of the fonts what kind to put in its place."""
    fonts = (
        ("Calibri", "Carlito", "00", "swiss", "variable"),
        ("Microsoft YaHei", "微软雅黑", "86", "swiss", "variable"),
        ("Consolas", "Courier New", "00", "modern", "fixed"),
    )
    traits = ("altName", "charset", "family", "pitch")
    return root(
        "fonts",
        *(
            element(
                "font",
                *(element(trait, val=value) for trait, value in zip(traits, values, strict=True)),
                name=name,
            )
            for name, *values in fonts
        ),
    )
