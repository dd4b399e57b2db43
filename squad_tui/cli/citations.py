"""`runs citations`: each footnote of a report, looked up in its source."""

from squad_core.locales import tr
from squad_core.model.citations import Citation, Citations, Verdict
from squad_tui.cli.parsing import RunId
from squad_tui.cli.printer import Printer, Style, Styled, faint, strong
from squad_tui.cli.session import Code, Session
from squad_tui.figures import counted


def citations(session: Session, run: RunId) -> Code:
    """Look up a report's quotes in their sources, and list the figures that are in none."""
    found = session.squad.citations(run)
    session.show(found.model_dump(mode="json") | {"passed": found.passed}, lambda: _print(session.out, found))
    return Code.OK if found.passed else Code.FAILED


def _print(out: Printer, found: Citations) -> None:
    for each in found.citations:
        _print_citation(out, each)
    if found.citations:
        out.line()
    out.line(Styled(tr("{}.", found.summary), Style.GOOD if found.passed else Style.BAD))
    if figures := found.unsourced_figures:
        out.line(Styled(tr("{} in no source:", counted(len(figures), "figure")), Style.NOTICE))
        for figure in figures:
            out.line("  ", figure.text, faint(f"  output.md:{figure.line}"))


def _print_citation(out: Printer, citation: Citation) -> None:
    passage = citation.passage
    mark = Styled("✔", Style.GOOD) if citation.found else Styled("✖", Style.BAD)
    where = passage.where if passage and citation.found else citation.source
    out.line(
        mark, " ", strong(f"[{citation.label}]"), " ", where, f': "{citation.quote}"' * bool(citation.quote)
    )
    if citation.problem:
        out.block(citation.problem, 4, Style.BAD)
    if passage and citation.verdict is Verdict.NOT_FOUND:
        out.field(tr("Nearest, in {}", passage.where), passage.text, 4)
