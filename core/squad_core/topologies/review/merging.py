"""Makes one finding of several reports of the same fault.

Word overlap cannot tell one fault in two wordings from two faults in like words. So a rule merges only what
plainly says the same of the same line, and a model groups the rest. A merged finding keeps every report.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from squad_core.locales import phrase
from squad_core.model.errors import InvalidInput
from squad_core.model.json_text import json_in
from squad_core.model.keyword_ranking import terms_of
from squad_core.model.text import excerpt
from squad_core.topologies.review.findings import Finding, Verdict, rank

LINES = re.compile(
    r"""[`'"”*]*\s*[,，(（]?\s*(?:[:：#]\s*L?|(?:at\s+)?lines?\s*|L|第\s*|(?<=\())"""
    r"(\d{1,9})(?:\s*(?:[-–~]|to|至|到)\s*L?(\d{1,9}))?",
    re.IGNORECASE,
)
"""What follows a file's name: `:12`, `:12-15`, `#L12`, `, line 12`, `(12)` or `第 12 行`."""
TASK = (
    "Several finders looked at the same target. Say which of their findings report the same fault, so that one"
    " change would mend them all. Such reports often differ in wording or language, and in the line that they"
    " name. Two faults on one line are different, and so are the same mistake made in two places, and a fault and"
    " the lack of a test for it. When in doubt, keep them apart. Do not judge whether they are real."
)
FORMAT = (
    'Reply with only a JSON object, such as `{"same": [[1, 4, 6], [2, 5]]}`: for each fault that was reported'
    ' more than once, the numbers of its findings, the clearest first. With no such fault, `{"same": []}`.'
)
_LEAST_TERMS = 3
_ISSUE_CHARS = 600
_CLAUSE_END = re.compile(r"[,;，；。]|\.\s|\s(?:and|so)\s")


def merged(earlier: Iterable[Finding], found: Iterable[Finding]) -> list[Finding]:
    """`earlier`, then `found` in its order, with each report that plainly repeats one added to that one."""
    result = list(earlier)
    at_place: dict[object, list[int]] = {}
    known = set()
    for index, finding in enumerate(result):
        for report in finding.reports:
            at_place.setdefault(_place(report.location), []).append(index)
            known.add((report.step, report.line))
    for report in found:
        if (report.step, report.line) in known:
            continue
        near = at_place.setdefault(_place(report.location), [])
        same = next((index for index in near if _repeats(report, result[index])), None)
        if same is None:
            near.append(len(result))
            result.append(report)
        else:
            result[same] = result[same].but(also=(*result[same].also, report))
    return result


def may_repeat(found: Sequence[Finding]) -> bool:
    """Whether two of them have no finder in common. What one finder lists apart, it holds to be different."""
    steps = {frozenset(_steps(each)) for each in found}
    return any(first.isdisjoint(second) for first in steps for second in steps)


def listed(found: Sequence[Finding]) -> str:
    return "\n".join(
        f"{number}. {excerpt(each.line, _ISSUE_CHARS)} (from {', '.join(sorted(_steps(each)))})"
        for number, each in enumerate(found, 1)
    )


def read_groups(output: str) -> list[list[int]]:
    groups = json_in(output, dict).get("same")
    if isinstance(groups, list) and all(isinstance(group, list) for group in groups):
        numbers = [[str(each) for each in group] for group in groups if isinstance(group, list)]
        if all(each.isdecimal() and len(each) < 10 for group in numbers for each in group):
            return [list(dict.fromkeys(map(int, group))) for group in numbers]
    raise InvalidInput(phrase('"same" is a list of lists of numbers.'))


def check_groups(groups: Sequence[Sequence[int]], count: int) -> None:
    for number, times in Counter(each for group in groups for each in group).items():
        if not 1 <= number <= count:
            raise InvalidInput(phrase("There is no finding {number}.", number=number))
        if times > 1:
            raise InvalidInput(phrase("Finding {number} is in more than one group.", number=number))


def grouped(found: Sequence[Finding], groups: Iterable[Sequence[int]]) -> list[Finding]:
    """Each group becomes its first finding, with the gravest severity. The most severe findings come first."""
    left = dict(enumerate(found, 1))
    for group in groups:
        first, *others = [number for number in group if number in left] or [0]
        for number in others:
            kept, other = left[first], left[number]
            if _steps(kept).isdisjoint(_steps(other)):
                left[first] = kept.but(
                    also=(*kept.also, *left.pop(number).reports),
                    severity=min(kept, other, key=rank).severity,
                    suggestion=kept.suggestion or other.suggestion,
                )
    return sorted(left.values(), key=rank)


def apart(finding: Finding) -> list[Finding]:
    """Its reports as findings that have no verdict. Only those in the very same words stay together."""
    alike: dict[str, list[Finding]] = {}
    for report in finding.reports:
        alike.setdefault(report.line.casefold(), []).append(report)
    return [
        first.but(also=tuple(rest), verdict=Verdict.PENDING, reasons="") for first, *rest in alike.values()
    ]


def _steps(finding: Finding) -> set[str]:
    return {each.step for each in (finding, *finding.also)}


def _place(location: str) -> tuple[str, int]:
    """The file and the first line, however they are written. Any other location is its own words."""
    text = " ".join(location[:400].replace("\\", "/").split())
    if (lines := LINES.search(text)) and lines.start():
        return text[: lines.start()].strip("`'\"“* ").removeprefix("./"), int(lines[1])
    return text, 0


def _repeats(report: Finding, finding: Finding) -> bool:
    """The same words; or, from another finder on a numbered line, the same words with more after them."""
    first, second = sorted((_clauses(report.issue), _clauses(finding.issue)), key=len)
    if first == second:
        return True
    # A verdict that is given already did not weigh the words that are new.
    if finding.verifier or report.step in _steps(finding) or not _place(report.location)[1]:
        return False
    return first == second[: len(first)] and len(terms_of(" ".join(first))) >= _LEAST_TERMS


@lru_cache(maxsize=1024)
def _clauses(issue: str) -> tuple[str, ...]:
    plain = " ".join(issue.casefold().replace("`", "").split()).rstrip(".")
    return tuple(filter(None, map(str.strip, _CLAUSE_END.split(plain))))
