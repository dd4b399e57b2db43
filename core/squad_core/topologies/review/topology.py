"""review: finders look at once, and only the findings that their own verifier confirms are kept."""

import json
from collections.abc import Iterable, Sequence
from types import MappingProxyType

from pydantic import PositiveInt

from squad_core.model import entries as e
from squad_core.model.boards import Fact
from squad_core.model.contract import Contract
from squad_core.model.endings import Ending, Part
from squad_core.model.options import Options
from squad_core.model.plans import Duty, Plan, Sketch
from squad_core.model.reasons import Reason, Why, joined
from squad_core.model.rows import Phase, StepRow
from squad_core.model.state import RunState
from squad_core.model.steps import Origin, Purpose, Step
from squad_core.model.text import Language, excerpt, first_line
from squad_core.topologies import duties
from squad_core.topologies.graph import Briefing, Moves, Topology, ending_with, officer, plan_of
from squad_core.topologies.review import findings
from squad_core.topologies.review.findings import Finding, ReviewState, Verdict, read_findings, read_verdict
from squad_core.topologies.step_order import all_at_once

VERIFIER = "verifier"
_FINDERS_AT_ONCE = 3
_FIND = (
    "Reply with only a JSON array, `[]` if you find nothing. The severity is critical, high, medium or low:\n"
    '`[{"location": "where", "issue": "what is wrong", "severity": "high", "suggestion": "the remedy"}]`'
)
_VERIFY = (
    "Give your reasons, then end with exactly one of these lines: `VERDICT: PASS` (the finding is real),"
    " `VERDICT: FAIL` (it is not) or `VERDICT: PARTIAL` (only part of it holds)."
)


class ReviewOptions(Contract):
    review_target: str = ""
    review_verify_role: str = ""
    max_findings: PositiveInt = 10


class Review(Topology):
    summary = "Finders look for faults, and a verifier checks each one."
    options = ReviewOptions
    offices = MappingProxyType({VERIFIER: "review_verify_role"})
    evaluated = False
    builds = False

    def sketch(self, options: Options, language: Language) -> Sketch:
        say = language.say
        verifier = Duty(
            key=VERIFIER,
            description=say("Tries to refute one finding."),
            instructions=say("Trust no finding until you have checked it yourself."),
            keywords=("verify", "check", "验证", "核实"),
            role=options.of(ReviewOptions).review_verify_role,
            office=True,
        )
        finder = duties.reviewer(language).but(any_role=True)
        angles = [
            ("correctness", say("Correctness"), say("errors of fact or logic")),
            ("risks", say("Risks"), say("risks to safety, security or data")),
            ("gaps", say("Gaps"), say("what is missing, unclear or untested")),
        ]
        finders = [finder.but(key=f"finder-{n}") for n in range(3)] if options.roles else [finder] * 3
        steps = (
            Step(id=step, role=duty.key, title=title, task=say("Review the target for {what}.", what=what))
            for duty, (step, title, what) in zip(finders, angles, strict=True)
        )
        return Sketch(duties=(verifier, *dict.fromkeys(finders)), steps=tuple(steps))

    def link(self, steps: Sequence[Step]) -> list[Step]:
        return all_at_once([step.but(critical=False) for step in steps])

    def check(self, plan: Plan, options: Options) -> None:
        super().check(plan, options)
        self.check_offices(plan)

    def max_parallel(self, state: RunState) -> int:
        most = state.options.max_parallel
        return most if state.part(ReviewState).chosen else min(most, _FINDERS_AT_ONCE)

    def decide(self, state: RunState, cause: e.Entry) -> Moves:
        if isinstance(cause, e.PlanAdopted):
            yield e.StepsAdded(steps=tuple(self.arrange(plan_of(state).steps)), purpose=Purpose.FIND)
        elif isinstance(cause, e.StepAccepted | e.StepFailed):
            row = state.steps[cause.step]
            if row.purpose is Purpose.VERIFY:
                yield from _judge(state, row)
            elif row.purpose is Purpose.FIND and all(each.phase.over for each in _finders(state)):
                yield from _choose(state)

    def vet(self, state: RunState, row: StepRow) -> None:
        if row.purpose is Purpose.FIND:
            read_findings(row.latest.as_answer(), row.role)

    def brief(self, state: RunState, row: StepRow) -> Briefing:
        target = [("What to review", state.options.of(ReviewOptions).review_target or _default_target(state))]
        if row.purpose is Purpose.FIND:
            example = [{"location": row.id, "issue": "A placeholder finding.", "severity": "low"}]
            return Briefing(target, _FIND, {"output.md": json.dumps(example)})
        if row.purpose is not Purpose.VERIFY:
            return Briefing(target)
        finding = state.part(ReviewState).findings[row.id]
        claim = f"Location: {finding.location}\nIssue: {finding.issue}\nSeverity: {finding.severity}"
        return Briefing(
            [*target, ("The finding to verify", claim)],
            _VERIFY,
            {"output.md": "The stub backend checked nothing.\nVERDICT: PARTIAL"},
            sees_needs=False,
            sees_blackboard=False,
        )

    def built_on(self, state: RunState, row: StepRow) -> Iterable[StepRow]:
        """Verdicts stand. What a finder adds gets verifiers of its own."""
        return ()

    def parts(self, state: RunState) -> tuple[Part, ...]:
        if not (review := state.part(ReviewState)).chosen:
            return ()
        unchecked = (each.said_in(state.language) for each in _left_unchecked(state))
        problems = [*_failed_finders(state), *unchecked]
        return (Part(text=findings.report(review.all, problems, state.language)),)

    def conclude(self, state: RunState) -> Ending:
        ending, review = ending_with(self.parts(state), _left_unchecked(state)), state.part(ReviewState)
        return (
            ending.but(reason=joined([findings.headline(review.all), ending.reason]))
            if review.chosen
            else ending
        )


def _default_target(state: RunState) -> str:
    if state.options.diff:
        return f"The change {state.options.diff}, shown above. The project holds the code after it."
    return "The project's code." if state.created.project else "What the goal and the materials name."


def _finders(state: RunState) -> list[StepRow]:
    return [row for row in state.steps.all() if row.purpose is Purpose.FIND]


def _choose(state: RunState) -> Moves:
    """With no readable finder there are no findings to choose, which is not the same as none found."""
    readable = [row for row in _finders(state) if row.accepted]
    if not readable:
        return
    found = [
        (each, row.id)
        for row in readable
        for each in read_findings((row.result or row.latest).output, row.role)
    ]
    earlier = tuple(state.part(ReviewState).findings.values())
    unique: dict[tuple[str, str], tuple[Finding, str]] = {}
    for finding, step in sorted(found, key=lambda pair: findings.rank(pair[0])):
        unique.setdefault(_identity(finding), (finding, step))
    for finding in earlier:
        unique.pop(_identity(finding), None)
    new, room = list(unique.values()), max(0, state.options.of(ReviewOptions).max_findings - len(earlier))
    chosen, unchecked = new[:room], tuple(finding for finding, _ in new[room:])
    task = "Check this one finding against the target. Try to refute it."
    steps = tuple(
        Step(
            id=state.steps.free_id(f"verify-{number}"),
            role=officer(state, VERIFIER),
            title=state.language.say("Verify: ") + first_line(finding.issue, 60),
            task=task,
            needs=(finder,),
            critical=False,
        )
        for number, (finding, finder) in enumerate(chosen, len(earlier) + 1)
    )
    assigned = tuple(finding.but(verifier=step.id) for (finding, _), step in zip(chosen, steps, strict=True))
    yield findings.FindingsChosen(findings=earlier + assigned, beyond_cap=len(unchecked), unchecked=unchecked)
    yield e.StepsAdded(steps=steps, purpose=Purpose.VERIFY, origin=Origin.TOPOLOGY)


def _identity(finding: Finding) -> tuple[str, str]:
    return " ".join(finding.location.split()), " ".join(finding.issue.casefold().split())


def _judge(state: RunState, verifier: StepRow) -> Moves:
    result = verifier.result
    verdict, reasons = read_verdict(result.output) if result else (Verdict.UNCHECKED, verifier.reason)
    yield findings.FindingJudged(verifier=verifier.id, verdict=verdict, reasons=excerpt(reasons, 4000))
    if verdict is Verdict.PASS:
        finding = state.part(ReviewState).findings[verifier.id]
        fact = Fact(text=f"{finding.location}: {finding.issue}", source=verifier.id, verified=True)
        yield e.FactNoted(fact=fact)


def _failed_finders(state: RunState) -> list[str]:
    say = state.language.say
    return [
        say("The finder {id} ({role}) gave no result: ", id=row.id, role=row.role)
        + first_line(row.reason, 200).rstrip(".")
        + "."
        for row in _finders(state)
        if row.phase is Phase.FAILED
    ]


def _left_unchecked(state: RunState) -> list[Reason]:
    """A verifier that gave no verdict always counts. Beyond the cap, only a finding that may be grave does."""
    review, problems = state.part(ReviewState), []
    if silent := [step for step, each in review.findings.items() if each.verdict.is_open]:
        problems.append(Why.NO_VERDICT(steps=", ".join(silent)))
    grave = sum(each.severity not in ("medium", "low") for each in review.unchecked)
    # Format 1 kept only the number of those beyond the cap.
    if count := grave + review.beyond_cap - len(review.unchecked):
        limit = f"max_findings = {state.options.of(ReviewOptions).max_findings}"
        problems.append(Why.OVER_MAX_FINDINGS(count=count, limit=limit))
    return problems


TOPOLOGY = Review()
