"""Says in a footnote which files a query read, since the query's name tells a reader nothing."""

from collections.abc import Iterable
from dataclasses import replace

from squad_core.exporting.lines import Lines
from squad_core.exporting.omissions import Omissions
from squad_core.exporting.report import Line, Report, Span, plain
from squad_core.storage.sources import KeptSource, query_names


def with_origins(report: Report, sources: Iterable[KeptSource], omissions: Omissions) -> Report:
    origins = {each.name: each.origins for each in sources}
    printable = Lines({}, {}, omissions).text

    def traced(note: Line) -> Line:
        files = dict.fromkeys(file for query in query_names(plain(note)) for file in origins.get(query, ()))
        if not files:
            return note
        return (*note, Span(printable(" " + report.language.say("(Computed from {}.)", "; ".join(files)))))

    return replace(report, footnotes=tuple(map(traced, report.footnotes)))
