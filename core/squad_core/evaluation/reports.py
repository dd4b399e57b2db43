"""An evaluation's report, as data and as Markdown."""

import re
from collections.abc import Sequence

from squad_core.evaluation import verdict
from squad_core.evaluation.results import ArmTotals, Comparison, Pair, Report, Trial
from squad_core.model.usage import NO_USAGE

HEADS = ("Arm", "Passed", "Pass rate", "95% interval", "Tokens", "Cost", "Time")


def report_of(evaluation: str, comparison: Comparison, pairs: Sequence[Pair]) -> Report:
    outcome, reason = verdict.judge(pairs)
    return Report(
        id=evaluation,
        verdict=outcome,
        reason=reason,
        rule=verdict.RULE,
        p_value=verdict.sign_test(*verdict.split(pairs)),
        a=_totals(comparison.a.name, [pair.a for pair in pairs]),
        b=_totals(comparison.b.name, [pair.b for pair in pairs]),
        differing=tuple(pair.task for pair in pairs if pair.a.passed != pair.b.passed),
        tasks=tuple(pairs),
    )


def rows(report: Report) -> list[list[str]]:
    """The cells under `HEADS`. A plus marks a lower bound."""
    return [
        [
            f"{letter}: {arm.name}",
            f"{arm.passed}/{len(report.tasks)}",
            f"{arm.pass_rate:.0%}",
            "{:.0%} to {:.0%}".format(*arm.interval),
            "unknown"
            if arm.usage.tokens is None
            else f"{arm.usage.tokens:,}{'+' * bool(arm.usage.unmetered_calls)}",
            "unknown" if arm.usage.cost is None else f"${arm.usage.cost:,.4f}",
            f"{arm.seconds:,.1f} s",
        ]
        for letter, arm in (("A", report.a), ("B", report.b))
    ]


def markdown(report: Report) -> str:
    differing = [pair for pair in report.tasks if pair.a.passed != pair.b.passed]
    neither = [pair for pair in report.tasks if not (pair.a.passed or pair.b.passed)]
    sections = [
        f"# {_plain(report.a.name)} against {_plain(report.b.name)}",
        f"**Verdict: {report.verdict}.** {report.reason}",
        *map(_plain, report.notes),
        _table(HEADS, rows(report)),
        f"## Tasks on which the arms differ\n\n{_tasks(differing)}",
        f"## Tasks that neither passed\n\n{_tasks(neither)}",
        f"## The rule\n\n{report.rule}",
    ]
    return "\n\n".join(sections) + "\n"


def _totals(name: str, trials: Sequence[Trial]) -> ArmTotals:
    passed = sum(each.passed for each in trials)
    return ArmTotals(
        name=name,
        passed=passed,
        pass_rate=passed / len(trials),
        interval=verdict.wilson(passed, len(trials)),
        usage=sum((each.usage for each in trials), NO_USAGE),
        seconds=round(sum(each.seconds for each in trials), 3),
    )


def _tasks(pairs: Sequence[Pair]) -> str:
    def said(trial: Trial) -> str:
        return f"{'Passed.' if trial.passed else trial.why} (run {trial.run})"

    cells = [[pair.task, pair.goal, said(pair.a), said(pair.b)] for pair in pairs]
    return _table(("Task", "Goal", "A", "B"), cells) if cells else "None."


def _table(heads: Sequence[str], cells: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(map(_plain, row))} |" for row in [heads, ["---"] * len(heads), *cells])


def _plain(text: str) -> str:
    """Text from tasks and models stays text, on one line."""
    printable = "".join(each if each.isprintable() else " " for each in text)
    return re.sub(r"[\\`*_\[\]<>|&~]", r"\\\g<0>", printable)
