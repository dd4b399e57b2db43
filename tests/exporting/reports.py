"""Runs that deliver a report, and ways to read what is exported of them."""

import io
import zipfile

import pypdfium2
from lxml import etree, html
from PIL import Image

from tests.runs import blueprint, run, step

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
FORMATS = ["docx", "pdf", "html"]
REPORT = """# Sales review

## Summary

Sales **grew** by *9.2%*,[^a][^b] as the [survey](https://example.org/s?a=1&b=2) and [the method](#method) say.[^a]

3. Third, with ~~old~~ `code`
   - Nested, with m<sup>2</sup>

> A quotation.

| Region | Sales |
|---|---|
| East[^c] | 1,200 |
| Total | 1,200 |

![Sales by region](chart.png)

## Method

```
SELECT 1
```

***

The end.

[^b]: See https://example.org/b.
[^a]: market.pdf, page 2: "grew 9.2%"
[^c]: query 1
"""


def picture(format="PNG", size=(300, 200), mode="RGB", color="teal", **options):
    Image.new(mode, size, color).save(content := io.BytesIO(), format, **options)
    return content.getvalue()


def table(rows, columns, cell="123,456"):
    lines = (
        [f"H{at}" for at in range(columns)],
        ["---"] * columns,
        *([f"R{at}", *[cell] * (columns - 1)] for at in range(rows)),
    )
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


async def delivered(squad, text, files=None, goal="Do the job"):
    async def write(assignment):
        for name, content in (files or {}).items():
            (assignment.folder / name).write_bytes(content)
        return text

    squad.add_role({"key": "writer"}, write)
    return await run(squad, blueprint([step("write", "writer")]), goal)


def parts(document):
    """The XML parts of a Word file, by name."""
    with zipfile.ZipFile(io.BytesIO(document.content)) as file:
        return {name: etree.fromstring(file.read(name)) for name in file.namelist() if "/media/" not in name}


def said(element):
    return "".join(each.text or "" for each in element.iter(f"{W}t"))


def pages(document):
    """The text of each page of a PDF."""
    with pypdfium2.PdfDocument(document.content) as file:
        return [page.get_textpage().get_text_range() for page in file]


def words(document):
    """All of a document's text, without its spacing."""
    if document.name.endswith(".pdf"):
        text = "".join(pages(document)).replace("\ufffe", "-")
    elif document.name.endswith(".docx"):
        text = "".join(said(parts(document)[f"word/{name}.xml"]) for name in ("document", "footnotes"))
    else:
        text = html.fromstring(document.content).body.text_content()
    return "".join(text.split())
