"""A review's findings: how they are journaled, read from replies, and reported."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from pydantic import JsonValue

from squad_core.locales import phrase
from squad_core.model.contract import Contract, LooseEnum, read_json
from squad_core.model.entries import Entry
from squad_core.model.errors import InvalidInput
from squad_core.model.fold.shared import folds
from squad_core.model.json_text import json_in, without_reasoning
from squad_core.model.reasons import Reason, Why, joined
from squad_core.model.state import RunState
from squad_core.model.text import Language

_VERDICT = re.compile(r"[\s*_`#>]*VERDICT[\s*_]*[:：][\s*_]*(PASS|FAIL|PARTIAL)[\s*_`.。]*", re.IGNORECASE)
_EMPTY_ALONE = re.compile(r"""^[ \t`]*(?:json)?[ \t]*(?:\{?\s*"\w+":\s*)?\[\s*\][ \t`}]*\r?$""", re.MULTILINE)
_EMPTY_IN_A_SENTENCE = re.compile(r"(?:^|[:：.。]\s*`*)\[\s*\]")
_CHINESE_SEVERITIES = {"严重": "critical", "高": "high", "中": "medium", "低": "low"}


class Verdict(LooseEnum):
    PENDING = "pending"
    PASS = "pass"
    FAIL = "fail"
    PARTIAL = "partial"
    UNCHECKED = "unchecked"

    @property
    def is_open(self) -> bool:
        return self in (Verdict.PENDING, Verdict.UNCHECKED)

    @property
    def word(self) -> str:
        """What the operator is told of a finding once its review has ended."""
        return {Verdict.PASS: "confirmed", Verdict.FAIL: "refuted", Verdict.PARTIAL: "partial"}.get(
            self, "unchecked"
        )


SEVERITIES = ("critical", "high", "medium", "low")


class Finding(Contract):
    location: str
    issue: str
    severity: str
    suggestion: str
    finder: str
    step: str = ""
    """The finder's step. One role may have several."""
    angle: str = ""
    """That step's title."""
    also: tuple["Finding", ...] = ()
    """The other reports of the same fault."""
    verifier: str = ""
    """The id of the step that verifies it."""
    verdict: Verdict = Verdict.PENDING
    reasons: str = ""

    @property
    def reports(self) -> list["Finding"]:
        """Each by itself, this one first."""
        return [self.but(also=()), *self.also]

    @property
    def other_wordings(self) -> list["Finding"]:
        """The other reports, without those that only repeat one."""
        unique: dict[str, Finding] = {}
        for each in self.reports:
            unique.setdefault(" ".join(each.issue.casefold().split()), each)
        return list(unique.values())[1:]

    @property
    def finders(self) -> list[str]:
        """Each by its role, and by its step's title if that has one."""
        named = (f"{each.finder} ({each.angle})" if each.angle else each.finder for each in self.reports)
        return list(dict.fromkeys(named))

    @property
    def line(self) -> str:
        return " ".join(": ".join(filter(None, [self.location, self.issue])).split())

    def title(self, number: int) -> str:
        return f"{number}. [{self.severity or 'other'}] {' '.join(self.location.split())}".rstrip()


class FindingsChosen(Entry):
    findings: tuple[Finding, ...]
    beyond_cap: int = 0
    unchecked: tuple[Finding, ...] = ()
    """Those beyond the cap. Format 1 has only their number."""


class FindingJudged(Entry):
    verifier: str
    verdict: Verdict
    reasons: str


class ReviewState(NamedTuple):
    findings: Mapping[str, Finding] = {}
    """By the step that verifies each."""
    chosen: bool = False
    """False until the finders are done."""
    beyond_cap: int = 0
    unchecked: tuple[Finding, ...] = ()

    @property
    def all(self) -> list[Finding]:
        return [*self.findings.values(), *self.unchecked]

    @property
    def numbered(self) -> dict[int, Finding]:
        return numbered(self.all)


@folds(FindingsChosen)
def _(state: RunState, entry: FindingsChosen) -> None:
    findings = {finding.verifier: finding for finding in entry.findings}
    state.keep(ReviewState(findings, True, entry.beyond_cap, entry.unchecked))


@folds(FindingJudged)
def _(state: RunState, entry: FindingJudged) -> None:
    review = state.part(ReviewState)
    judged = review.findings[entry.verifier].but(verdict=entry.verdict, reasons=entry.reasons)
    state.keep(review._replace(findings={**review.findings, entry.verifier: judged}))


def numbered(findings: Sequence[Finding]) -> dict[int, Finding]:
    """The numbers by which the report, the console and a fix know them. Confirmed ones come first."""
    return dict(enumerate(sorted(findings, key=lambda each: each.verdict is not Verdict.PASS), 1))


def read_findings(output: str, finder: str) -> list[Finding]:
    """Raises InvalidInput for a reply that is not a list of findings, which is not the same as an empty one."""
    items = _array(output)
    if not items and not _says_none(without_reasoning(output)):
        raise InvalidInput(phrase("The reply is prose, and not a JSON array of findings."))
    objects = [
        {key.casefold(): value for key, value in item.items()} for item in items if isinstance(item, dict)
    ]
    if items and not any("issue" in item for item in objects):
        raise InvalidInput(
            phrase('The array holds no finding: each is an object with "location" and "issue".')
        )
    found = []
    for item in objects:
        fields = {key: _text(item.get(key)) for key in ("location", "issue", "severity", "suggestion")}
        if fields["issue"]:
            severity = _CHINESE_SEVERITIES.get(fields["severity"], fields["severity"].casefold())
            found.append(Finding.model_validate(fields | {"severity": severity, "finder": finder}))
    return found


def rank(finding: Finding) -> int:
    return SEVERITIES.index(finding.severity) if finding.severity in SEVERITIES else len(SEVERITIES)


def read_verdict(output: str) -> tuple[Verdict, str]:
    """The verdict on the last line, and the reasons above it."""
    reasons, _, last = without_reasoning(output).strip().removesuffix("```").rstrip().rpartition("\n")
    found = _VERDICT.fullmatch(last)
    return (Verdict(found[1]), reasons.strip()) if found else (Verdict.UNCHECKED, output.strip())


def headline(findings: Sequence[Finding]) -> Reason:
    kept = sum(each.verdict is Verdict.PASS for each in findings)
    unchecked = sum(each.verdict.is_open for each in findings)
    counted = Why.FINDINGS_CONFIRMED(kept=kept, total=len(findings))
    return joined([counted, Why.FINDINGS_UNCHECKED(unchecked=unchecked) if unchecked else ""])


def report(subject: str, findings: Sequence[Finding], problems: Sequence[str], language: Language) -> str:
    say = language.say
    kept = [finding for finding in findings if finding.verdict is Verdict.PASS]
    unchecked = {number: each for number, each in numbered(findings).items() if each.verdict.is_open}
    dropped = len(findings) - len(kept) - len(unchecked)
    lines = [say("# Review"), subject, headline(findings).said_in(language)]
    if problems:
        lines += [say("**This review is incomplete.**"), "\n".join(f"- {each}" for each in problems)]
    if kept:
        lines += _entries(kept, language)
    elif not (problems or unchecked):
        lines.append(say("No verified findings."))
    if unchecked:
        listed = (
            f"- [{each.severity or 'other'}] {each.location}: {each.issue} (#{number})"
            for number, each in unchecked.items()
        )
        lines += [say("## Not checked"), "\n".join(" ".join(each.split()) for each in listed)]
    lines.append(say("Dropped {dropped} unverified", dropped=dropped))
    return "\n\n".join(lines) + "\n"


def _entries(kept: Sequence[Finding], language: Language) -> Iterator[str]:
    for number, finding in enumerate(kept, 1):
        yield f"## {finding.title(number)}"
        yield finding.issue
        if finding.suggestion:
            yield language.say("Suggestion: ") + finding.suggestion
        if finding.reasons:
            yield language.say("Evidence: {reasons}", reasons=finding.reasons).replace("\n#", "\n\\#")
        yield language.say("Found by: {finders}", finders=", ".join(finding.finders))
        if others := finding.other_wordings:
            yield language.say("Also reported as:") + "".join(f"\n- {each.line}" for each in others)


def _array(output: str) -> list[JsonValue]:
    try:
        return json_in(output, list)
    except InvalidInput:
        text = without_reasoning(output)
        widest = text[text.find("[") : text.rfind("]") + 1]
        if widest and "{" not in text.replace(widest, "", 1):
            value = read_json(widest, "The reply")
            if isinstance(value, list):
                return value
        raise


def _says_none(text: str) -> bool:
    """Brackets in a checklist or in code are not an empty list of findings."""
    return bool(_EMPTY_ALONE.search(text) or (len(text) <= 200 and _EMPTY_IN_A_SENTENCE.search(text)))


def _text(value: JsonValue) -> str:
    return "" if value is None else str(value).strip()
