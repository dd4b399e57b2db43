"""Reading a folder of documents, beside markitdown."""

import sys

from benchmarks.cases import OURS, Area, AtMost, Case, Faster, Probe
from benchmarks.environments import Peer

_MODULE = "benchmarks.workloads.on_reading"
_MARKITDOWN = Peer("markitdown", "markitdown", ">=0.1,<1", ("markitdown[docx,pdf,pptx,xlsx]",))


def _readers(files: str) -> dict[str, list[Probe]]:
    return {
        OURS: [Probe(_MODULE, ("squad", files, sys.executable))],
        "markitdown": [Probe(_MODULE, ("markitdown", files, sys.executable), _MARKITDOWN)],
    }


READING = Area(
    "reading",
    "Reading documents, with the reader's start",
    [
        Case(f"reading-{files}", f"{given}: {title}", figure, unit, target, _readers(files))
        for files, given in (("mixed", "14 office files"), ("pdfs", "25 PDFs"))
        for title, figure, unit, target in (
            ("time", "seconds", " s", Faster(2, ("markitdown",))),
            ("amounts changed or lost", "changed", "", AtMost(0)),
        )
    ],
)
