"""Makes documents to read. As a program, it fills a folder and prints every amount that the files hold."""

import io
import random
import sys
import zipfile
from pathlib import Path

import docx
import openpyxl
from pptx import Presentation
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from tests.documents.documents import pdf, placed, saved, zipped

_PROSE = "Sales in the eastern region rose again this quarter, while costs stayed level."
_BOX = 0, 0, 100, 100


class Documents:
    """The same ones each time."""

    def __init__(self) -> None:
        self.amounts: list[str] = []
        self._random = random.Random(0)

    def _rows(self, count: int) -> list[list[str]]:
        def amount() -> str:
            self.amounts.append(f"{self._random.randrange(100, 999)}.{self._random.randrange(10)}5")
            return self.amounts[-1]

        return [
            ["Item", "Plan", "Actual", "Forecast"],
            *(["Bolts", amount(), amount(), amount()] for _ in range(count)),
        ]

    def report(self, pages: int) -> bytes:
        """Each page has prose, and a table with the raised number of a note."""

        def page() -> bytes:
            prose = [(50, 50 + 12 * line, _PROSE) for line in range(25)]
            rows = enumerate(self._rows(20))
            cells = [
                (50 + 110 * at, 380 + 15 * row, text) for row, texts in rows for at, text in enumerate(texts)
            ]
            return placed(*prose, *cells, (410.6, 676, "2", 6))

        return pdf([page() for _ in range(pages)])

    def letter(self) -> bytes:
        made = docx.Document()
        for _ in range(50):
            made.add_paragraph(_PROSE)
        for row, texts in zip(made.add_table(21, 4).rows, self._rows(20), strict=True):
            for cell, text in zip(row.cells, texts, strict=True):
                cell.text = text
        return saved(made)

    def workbook(self, rows: int) -> bytes:
        header, *body = self._rows(rows)
        (book := openpyxl.Workbook()).active.append(header)
        for name, *amounts in body:
            book.active.append([name, *map(float, amounts)])
        return saved(book)

    def deck(self, slides: int) -> bytes:
        made = Presentation()
        for _ in range(slides):
            shapes = made.slides.add_slide(made.slide_layouts[5]).shapes
            shapes.title.text = _PROSE
            grid = shapes.add_table(6, 4, *_BOX).table
            for cell, text in zip(
                grid.iter_cells(), (each for row in self._rows(5) for each in row), strict=True
            ):
                cell.text = text
            (_, *names), (_, *amounts) = self._rows(1)
            (data := CategoryChartData()).categories = names
            data.add_series("Bolts", list(map(float, amounts)))
            shapes.add_chart(XL_CHART_TYPE.BAR_CLUSTERED, *_BOX, data)
        return saved(made)

    def page(self) -> bytes:
        rows = "".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in self._rows(20))
        style = "p { color: black }" * 2000
        return f"<html><style>{style}</style><body>{f'<p>{_PROSE}</p>' * 50}<table>{rows}</table></body></html>".encode()

    def folder(self, kinds: str) -> dict[str, bytes]:
        if kinds == "pdfs":
            return {f"{number}.pdf": self.report(2) for number in range(25)}
        return {
            **{f"{number}.pdf": self.report(2) for number in range(4)},
            **{f"{number}.docx": self.letter() for number in range(7)},
            "sales.xlsx": self.workbook(100),
            "talk.pptx": self.deck(6),
            "news.html": self.page(),
        }


def long_workbook(rows: int) -> bytes:
    """Its rows are written as XML, since openpyxl takes a minute for a million."""
    with zipfile.ZipFile(io.BytesIO(saved(openpyxl.Workbook()))) as archive:
        parts: dict[str, bytes | str] = {name: archive.read(name) for name in archive.namelist()}
    row = '<row><c t="inlineStr"><is><t>Order {0}</t></is></c>' + "<c><v>{0}.25</v></c>" * 4 + "</row>"
    parts["xl/worksheets/sheet1.xml"] = (
        f"<worksheet><sheetData>{''.join(map(row.format, range(rows)))}</sheetData></worksheet>"
    )
    return zipped(parts)


if __name__ == "__main__":
    (folder := Path(sys.argv[1])).mkdir()
    for name, data in (documents := Documents()).folder(sys.argv[2]).items():
        (folder / name).write_bytes(data)
    print(*documents.amounts)
