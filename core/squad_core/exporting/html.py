"""Writes a report as one web page that holds its own pictures and loads nothing."""

from base64 import b64encode
from collections.abc import Iterable
from html import escape
from importlib.resources import files
from typing import assert_never

from squad_core.exporting.report import (
    Block,
    Code,
    Figure,
    Heading,
    Items,
    Line,
    NoteMark,
    Paragraph,
    Quote,
    Report,
    Row,
    Rule,
    Span,
    Table,
)
from squad_core.model.text import Language

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"


def write(report: Report) -> bytes:
    body = _blocks(block for section in report.sections for block in section.blocks)
    notes = "".join(
        f'<li id="note-{number}">{_line(line)} <a class="back" href="#mark-{number}" role="doc-backlink">↑</a></li>\n'
        for number, line in enumerate(report.footnotes, 1)
    )
    return f"""<!DOCTYPE html>
<html lang="{"zh-CN" if report.language is Language.ZH else "en"}">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta http-equiv="x-dns-prefetch-control" content="off">
<meta name="referrer" content="no-referrer">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(report.title)}</title>
<style>
{files(__package__).joinpath("report.css").read_text("utf-8")}</style>
</head>
<body>
<main>
{body}{notes and f'<footer role="doc-endnotes"><ol>{notes}</ol></footer>'}
</main>
</body>
</html>
""".encode()


def _blocks(blocks: Iterable[Block]) -> str:
    return "".join(f"{_block(block)}\n" for block in blocks)


def _block(block: Block) -> str:
    match block:
        case Paragraph(line, leads):
            return ('<p class="leads">' if leads else "<p>") + f"{_line(line)}</p>"
        case Heading(line, level, anchor):
            tag = f"h{min(level + 1, 6)}"
            return f'<{tag} id="{anchor}">{_line(line)}</{tag}>'
        case Items(items, start):
            inner = "".join(f"<li>{_blocks(item)}</li>" for item in items)
            return f"<ul>{inner}</ul>" if start is None else f'<ol start="{start}">{inner}</ol>'
        case Quote(blocks):
            return f"<blockquote>{_blocks(blocks)}</blockquote>"
        case Code(text):
            return f"<pre><code>{escape(text)}</code></pre>"
        case Rule():
            return "<hr>"
        case Figure(picture, description, caption):
            source = f"data:image/{picture.format};base64,{b64encode(picture.content).decode()}"
            # The page's column is wider than the paper's by this much.
            image = f'<img src="{source}" alt="{escape(description)}" width="{picture.width * 1.5:.0f}">'
            return (
                f"<figure>{image}{f'<figcaption>{_line(caption)}</figcaption>' if caption else ''}</figure>"
            )
        case Table():
            head = f"<thead>{_row(block, block.header, 'th')}</thead>" if block.header else ""
            rows = "".join(_row(block, row, "td") for row in block.rows)
            kind = "table" + " wide" * block.landscape + " short" * block.short
            return f'<div class="{kind}"><table style="--size: {block.size}">{head}<tbody>{rows}</tbody></table></div>'
        case _:
            assert_never(block)


def _row(table: Table, row: Row, tag: str) -> str:
    whole = sum(column.width for column in table.columns)
    cells = "".join(
        f'<{tag} class="{column.align}"'
        + (f' style="width: {column.width / whole:.1%}"' if row is (table.header or table.rows[0]) else "")
        + f">{_line(cell)}</{tag}>"
        for column, cell in zip(table.columns, row.cells, strict=True)
    )
    return ('<tr class="total">' if row.total else "<tr>") + f"{cells}</tr>\n"


def _line(line: Line) -> str:
    return "".join(_span(each) if isinstance(each, Span) else _mark(each) for each in line)


def _span(span: Span) -> str:
    text = escape(span.text).replace("\n", "<br>")
    for style in sorted(span.styles):
        text = f"<{style}>{text}</{style}>"
    return f'<a href="{escape(span.link)}">{text}</a>' if span.link else text


def _mark(mark: NoteMark) -> str:
    target = f' id="mark-{mark.number}"' if mark.first else ""
    return f'<sup><a{target} href="#note-{mark.number}" role="doc-noteref">{mark.number}</a></sup>'
