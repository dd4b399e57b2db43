"""A long report, exported in each format."""

from benchmarks.cases import OURS, Area, AtMost, Case, Probe

_MODULE = "benchmarks.workloads.on_exports"
_SIZES = {"5 sections": [Probe(_MODULE, ("5",))], OURS: [Probe(_MODULE, ("100",))]}

EXPORTS = Area(
    "exports",
    "Export: 100 sections, each with a page of prose, a table of 20 rows, a chart and 5 footnotes",
    [Case("export", f"To `.{each}`", each, " s", AtMost(10), _SIZES) for each in ("docx", "pdf", "html")],
)
