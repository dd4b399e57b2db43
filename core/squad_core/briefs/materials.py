"""What every step is told of the run's materials."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

from squad_core.briefs.sections import counted, section
from squad_core.model.limits import MB
from squad_core.model.materials import Material
from squad_core.model.text import first_line

_ROOM = 8000
_MOST_SHOWN, _MOST_LISTED = 8, 40
_MOST_COUNTED_BYTES = 20 * MB
_PROSE = frozenset({"", ".md", ".markdown", ".txt", ".rst", ".adoc", ".org", ".pdf", ".docx", ".docm"})
"""The start of any other kind of file, such as a web page's styles or a table's rows, says little of the rest."""
_DELIMITERS = {".csv": ",", ".tsv": "\t"}
_PAGE = re.compile(r"^\[page \d+\]$", re.MULTILINE)


class MaterialsShown(NamedTuple):
    sections: tuple[str, ...] = ()
    whole: bool = True
    """Whether the sections hold all their text."""


def describe_materials(run_path: str, materials: tuple[Material, ...]) -> MaterialsShown:
    """Short materials are shown whole, and then need no list. It blocks."""
    texts = Path(run_path, "context", "materials_text")
    shown = [each for each in materials if each.text_path][:_MOST_SHOWN]
    sections, whole = [], len(shown) == len(materials)
    for material in shown:
        room, name = _ROOM // len(shown), f"materials/{material.text_path}"
        with open(texts / material.text_path, encoding="utf-8") as file:
            text = file.read(room + 1)
        whole &= len(text) <= room
        if len(text) <= room:
            sections.append(section(f"All of {name}", text.strip()))
        elif Path(name).suffix.lower() in _PROSE:
            sections.append(section(f"The start of {name}", text[:room].strip()))
    if whole:
        return MaterialsShown(tuple(sections))
    listed = [f"- materials/{each.path} ({_facts(each, texts)})" for each in materials[:_MOST_LISTED]]
    if more := materials[_MOST_LISTED:]:
        listed.append(f"- and {len(more)} more")
    return MaterialsShown((section("Materials", "\n".join(listed)), *sections), whole=False)


def _facts(material: Material, texts: Path) -> str:
    size = _size(material.size)
    if not material.text_path:
        return f"no text: {material.problem}"
    path = texts / material.text_path
    if path.stat().st_size > _MOST_COUNTED_BYTES:
        return size
    suffix = path.suffix.lower()
    if suffix in _DELIMITERS and (table := _table(path, _DELIMITERS[suffix])):
        return f"{size}, {table}"
    text = path.read_text(encoding="utf-8")
    pages = len(_PAGE.findall(text)) if suffix == ".pdf" else 0
    lines = counted(text.count("\n") + (not text.endswith("\n")), "line")
    return f"{size}, {counted(pages, 'page')}, {lines} of text" if pages else f"{size}, {lines}"


def _table(path: Path, delimiter: str) -> str:
    """Empty if it cannot be read as one."""
    with open(path, encoding="utf-8", newline="") as file:
        heading = first_line(file.read(1000).replace("\r", "\n"), 300)
        file.seek(0)
        try:
            rows = sum(1 for row in csv.reader(file, delimiter=delimiter) if row)
        except csv.Error:
            return ""
    return f"{counted(rows - 1, 'row')} under the first line: {heading}"


def _size(size: int) -> str:
    if size < 1024:
        return counted(size, "byte")
    return f"{size / 1024:,.0f} KB" if size < MB else f"{size / MB:,.1f} MB"
