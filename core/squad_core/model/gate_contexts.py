"""What a gate can be about. Each context says what its gate offers and shows."""

import shlex
from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple
from urllib.parse import unquote

from pydantic import Field

from squad_core.model import gate_descriptions as d
from squad_core.model.boards import LedgerEntry
from squad_core.model.contract import Contract
from squad_core.model.gate_descriptions import Blocks, Detail, Item, RunFacts, Say, Titled
from squad_core.model.gate_terms import Choice, GateKind, GateTerms, Offer
from squad_core.model.hosts import Host, is_private
from squad_core.model.outcomes import CheckResult, CommandRequest, HostRequest, QuestionRequest, WebRequest
from squad_core.model.plans import Adjustment
from squad_core.model.projects import Conflict
from squad_core.model.roles import Role
from squad_core.model.steps import Check, Step


class GoalContext(Contract):
    """The planner asks about the goal, or finds no role to plan with."""

    about: Literal["goal"]
    goal: str
    minimal: tuple[Role, ...] = ()

    def terms(self, say: Say) -> GateTerms:
        meaning = say("register four general roles and plan with them")
        offers = [Offer(Choice.MINIMAL, say("Minimal roster"), meaning, "success")] if self.minimal else []
        answer = say("add it to the goal and plan again")
        return GateTerms(GateKind.CLARIFICATION, [*offers, _abort(say)], Choice.ASSUME, answer)

    def describe(self, say: Say, run: RunFacts) -> Blocks:
        yield Titled(say("Goal"), [self.goal])
        yield Titled(say("The minimal roster"), self.minimal)


class PlanContext(Contract):
    """A plan that is risky or creates roles."""

    about: Literal["plan"]
    steps: tuple[Step, ...]
    derived: tuple[Role, ...] = ()
    risks: tuple[str, ...] = ()

    def terms(self, say: Say) -> GateTerms:
        return _confirmation(say)

    def describe(self, say: Say, run: RunFacts) -> Blocks:
        yield from _plan(self, say, run)
        yield _tasks(say("What the high-risk steps do"), [step for step in self.steps if step.high_risk])
        yield _checks(say, self.steps)


class ReviewContext(Contract):
    """A plan to confirm, reject or edit. An edit's answer is JSON: `{"steps": […], "checks": […]}`."""

    about: Literal["review"]
    goal: str
    steps: tuple[Step, ...]
    checks: tuple[Check, ...]
    roles: tuple[str, ...]
    """The keys that an edited step may name."""
    derived: tuple[Role, ...] = ()
    risks: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()

    def terms(self, say: Say) -> GateTerms:
        confirm = Offer(Choice.CONFIRM, say("Confirm"), say("run this plan"), "success")
        reject = Offer(Choice.REJECT, say("Reject"), say("plan again; a note guides the new plan"))
        edit = Offer(Choice.EDIT, say("Edit…"), say("change its steps first"))
        return GateTerms(GateKind.SPEC_REVIEW, [confirm, reject, edit, _abort(say)])

    def describe(self, say: Say, run: RunFacts) -> Blocks:
        yield Titled(say("Goal"), [self.goal])
        yield from _plan(self, say, run)
        yield Detail(say("Roles to choose from"), ", ".join(self.roles), minor=True)
        yield _tasks(say("What the steps do"), self.steps)
        yield _checks(say, self.steps, self.checks)
        yield Titled(say("Assumptions"), [Item("·", each) for each in self.assumptions])


class StepContext(Contract):
    """A step that needs approval before it starts."""

    about: Literal["step"]
    step: Step
    attempt: int
    cut_off: bool = False

    def terms(self, say: Say) -> GateTerms:
        return _confirmation(say)

    def describe(self, say: Say, run: RunFacts) -> Blocks:
        step = self.step
        rights = next((d.rights_of(role, say) for role in run.roles if role.key == step.role), "")
        yield Titled(say("Task"), [step], "warning" if step.high_risk or self.cut_off else "")
        yield Detail(say("Role"), step.role, remark=rights)
        yield Detail(say("Risk"), say("▲ This step is marked high-risk.") * step.high_risk, "warning")
        yield Detail(say("Writes"), ", ".join(step.writes))
        yield Detail(say("Attempt"), str(self.attempt), minor=self.attempt == 1)


class Waiting(Contract):
    """A question that another run's end, or a field being set, can settle."""

    role: str
    wait_run_id: str = ""
    wait_field: str = ""

    def _asker(self, say: Say, run: RunFacts) -> Blocks:
        yield Detail(say("Asked by"), self.role)
        yield Detail(say("Step"), run.step_label)
        ended = self.wait_run_id and say("run {} ends", self.wait_run_id)
        is_set = self.wait_field and say("the field {} is set", self.wait_field)
        if when := say(" or ").join(filter(None, [ended, is_set])):
            yield Detail(say("Waits"), say("It goes on by itself when {}.", when))


class GapContext(Waiting):
    """A step ended with a question that blocks it."""

    about: Literal["gap"]
    gap: int
    fallback: str = ""

    def terms(self, say: Say) -> GateTerms:
        meaning = say("keep the output and record the fallback as an assumption")
        return _gap(say, meaning, say("record it as a fact and run the step again"))

    def describe(self, say: Say, run: RunFacts) -> Blocks:
        yield Titled(say("Skipping would assume"), [self.fallback or say("Nothing. It goes on unanswered.")])
        yield from self._asker(say, run)


class AdjustmentContext(Adjustment):
    """A proposed change to the plan of a run that is under way."""

    about: Literal["adjustment"]
    before: tuple[Step, ...]
    after: tuple[Step, ...]
    """With the added steps in place. Those in `skip` are still listed."""

    def terms(self, say: Say) -> GateTerms:
        approve = Offer(Choice.APPROVE, say("Approve"), say("change the plan as shown"), "success")
        reject = Offer(Choice.REJECT, say("Reject"), say("keep the plan as it is"))
        return GateTerms(GateKind.ADJUSTMENT, [approve, reject, _abort(say)], Choice.REJECT)

    def describe(self, say: Say, run: RunFacts) -> Blocks:
        # Where the two plans are stacked, the change itself is out of view at first.
        yield Detail(say("Adds"), ", ".join(step.label for step in self.add))
        yield Detail(say("Skips"), ", ".join(step.label for step in self.before if step.id in self.skip))
        after = d.PlanSteps(self.after, {step.id for step in self.add}, self.skip)
        yield d.BeforeAfter(Titled(say("Before"), [d.PlanSteps(self.before)]), Titled(say("After"), [after]))
        yield Detail(say("Reason"), self.reason, minor=True)  # The question ends with it.
        yield _tasks(say("What the added steps do"), self.add)
        yield _checks(say, self.add)


class _Permission(NamedTuple):
    """The gate whose context is a step's request to run a command."""

    request: CommandRequest

    def terms(self, say: Say) -> GateTerms:
        wants = say("{} wants to run this command", self.request.role)
        refuse = say("refuse it; a note tells the agent why")
        if self.request.whole_step:
            wants = say("{} wants to start a step that runs this", self.request.role)
            refuse = say("do not start it; the step fails")
        anything = say("allow this role any command for the rest of this run")
        if self.request.server:
            anything = say("allow this role any tool of this server for the rest of this run")
        exact = say("allow this exact command for the rest of this run")
        once = Offer(Choice.ONCE, say("Allow once"), say("allow it this one time"), "success")
        same = Offer(Choice.SAME, say("Allow this command"), exact, "warning")
        approve = Offer(Choice.APPROVE, say("Allow this role"), anything, "warning")
        offers = once, same, approve, Offer(Choice.REJECT, say("Reject"), refuse), _abort(say)
        # The gate's own question repeats the command, which has a better place.
        return GateTerms(GateKind.PERMISSION, offers, Choice.REJECT, question=wants)

    def describe(self, say: Say, run: RunFacts) -> Blocks:
        request, lines = self.request, self.request.command.count("\n") + 1
        if request.cut_off:
            warning = say("It was approved before and was cut off, so it may have partly run.")
            yield Detail(say("Risk"), f"▲ {warning}", "warning")
        remarks = [run.language.counted(lines, "line")] if lines > 1 else []
        sandbox = Detail(say("Sandbox"), say("✔ Yes"), "success")
        if not request.sandboxed:
            remarks.append(say("not sandboxed"))
            sandbox = Detail(say("Sandbox"), say("▲ No. It runs with all your rights."), "warning")
        yield Titled(say("Command"), [d.CommandText(request.command)], remarks=remarks)
        yield from (sandbox, Detail(say("Folder"), request.folder), Detail(say("Step"), run.step_label))


class _HostPermission(NamedTuple):
    """The gate whose context is a step's request to reach hosts on the network."""

    request: HostRequest

    def terms(self, say: Say) -> GateTerms:
        once = Offer(Choice.ONCE, say("Allow once"), say("allow it for one command"), "success")
        everyone = say("allow it to every role and check for the rest of this run")
        approve = Offer(Choice.APPROVE, say("Allow for this run"), everyone, "warning")
        reject = Offer(
            Choice.REJECT, say("Reject"), say("refuse it for this run; a note tells the agent why")
        )
        return GateTerms(GateKind.PERMISSION, [once, approve, reject, _abort(say)], Choice.REJECT)

    def describe(self, say: Say, run: RunFacts) -> Blocks:
        request = self.request
        private = [each for each in request.hosts if (at := Host.parse(each).address) and is_private(at)]
        if private:
            warning = say("▲ {} is on this machine or a private network.", ", ".join(private))
            yield Detail(say("Risk"), warning, "warning")
        yield Titled(say("Command"), [d.CommandText(request.command)])
        then = say("The agent is told, and its next command may connect.")
        yield Detail(
            say("If allowed"), say("The command runs again from its start.") if request.again else then
        )
        yield Detail(say("Network"), say("A command can send an allowed host whatever it can read."))
        yield Detail(say("Step"), run.step_label)


class _WebPermission(NamedTuple):
    """The gate whose context is a step's request to search the web or fetch an address."""

    request: WebRequest

    def terms(self, say: Say) -> GateTerms:
        request = self.request
        wants = say("{} wants to fetch a page from {}", request.role, request.host)
        label, always = say("Allow this host"), say("let every role fetch from it for the rest of this run")
        if request.query:
            wants = say("{} wants to search the web", request.role)
            label, always = say("Allow searches"), say("let every role search for the rest of this run")
        once = Offer(Choice.ONCE, say("Allow once"), say("allow it this one time"), "success")
        reject = Offer(Choice.REJECT, say("Reject"), say("refuse it; a note tells the agent why"))
        offers = once, Offer(Choice.APPROVE, label, always, "warning"), reject, _abort(say)
        return GateTerms(GateKind.PERMISSION, offers, Choice.REJECT, question=wants, read_whole=True)

    def describe(self, say: Say, run: RunFacts) -> Blocks:
        request = self.request
        yield Titled(
            say("Query") if request.query else say("Address"),
            [d.CommandText(request.query or request.url, "›")],
        )
        if (readable := unquote(request.url)) != request.url:
            yield Titled(say("Decoded"), [d.CommandText(readable, "›")])
        yield Detail(say("Led here by"), request.redirected_from)
        yield Detail(say("Sent to"), request.host, remark=say("It can carry whatever the agent has read."))
        yield Detail(say("Step"), run.step_label)


class _Question(NamedTuple):
    """The gate whose context is a question that a step asks while it runs."""

    request: QuestionRequest

    def terms(self, say: Say) -> GateTerms:
        request, kind = self.request, GateKind(self.request.kind)
        answer = "" if request.options else say("the step goes on with it")
        if kind is GateKind.CONFIRMATION:
            terms = _confirmation(say)
        elif kind is GateKind.GAP:
            terms = _gap(say, say("let it go on without an answer"), answer)
        else:
            options = [Offer(each, each) for each in request.options]
            terms = GateTerms(kind, [*options, _abort(say)], request.default, answer)
        return terms._replace(expires=request.expires, read_whole=bool(request.detail))

    def describe(self, say: Say, run: RunFacts) -> Blocks:
        if detail := self.request.detail:
            size = run.language.counted(len(detail.splitlines()), "line")
            yield Titled(say("In full"), [d.CommandText(detail)], remarks=[size])
        yield Detail(say("Step"), run.step_label)


class ChecksContext(Contract):
    """Work that still fails its checks when its repairs are used up."""

    about: Literal["checks"]
    subject: str
    """The checked step, or empty for the run's deliverable."""
    round: int
    """Which of the subject's rounds of checks went best, from 0."""
    failed: tuple[CheckResult, ...]
    deliverable: str
    repairs: tuple[str, ...]
    """What each repair was told to mend."""

    def terms(self, say: Say) -> GateTerms:
        accept = say("accept it as it is, recorded as a manual pass")
        approve = Offer(Choice.APPROVE, say("Approve"), accept, "success")
        repair = Offer(Choice.REPAIR, say("Repair"), say("try once more; a note guides the repair"))
        fail = Offer(Choice.FAIL, say("Fail"), say("fail it"), "error")
        return GateTerms(GateKind.QUALITY_REVIEW, [approve, repair, fail], Choice.FAIL)

    def describe(self, say: Say, run: RunFacts) -> Blocks:
        failed = [Item("✖", each.output.strip(), "error", each.name) for each in self.failed]
        repairs = [Detail(str(number), text) for number, text in enumerate(self.repairs, 1)]
        yield Detail(say("Checked"), self.subject or say("The deliverable"), minor=True)
        yield Titled(run.language.counted(len(failed), "failed check"), failed, "error")
        yield Titled(say("Deliverable"), [self.deliverable.strip() or say("It is empty.")])
        yield Titled(say("{} tried", run.language.counted(len(repairs), "repair")), repairs)
        yield Detail(say("Repairs"), "" if repairs else say("None tried"))


class LeaderContext(Waiting):
    """A leader's question to the operator."""

    about: Literal["leader"]
    ledger: tuple[LedgerEntry, ...]

    def terms(self, say: Say) -> GateTerms:
        answer = say("record it as a fact and let the leader go on")
        return GateTerms(GateKind.ESCALATION, [_abort(say)], Choice.STOP, answer)

    def describe(self, say: Say, run: RunFacts) -> Blocks:
        turns = [
            Detail(f"{each.turn:>2} {say(each.kind)}", each.text, remark=each.reason, speaker=each.role)
            for each in reversed(self.ledger)
        ]
        yield Titled(say("Ledger, newest first"), turns)
        yield from self._asker(say, run)


class BudgetContext(Contract):
    """The run has used up a budget."""

    about: Literal["budget"]
    condition: str

    def terms(self, say: Say) -> GateTerms:
        extend = Offer(Choice.EXTEND, say("Extend"), say("grant the same budget again"), "success")
        stop = Offer(Choice.STOP, say("Stop"), say("end the run and keep what is done"))
        return GateTerms(GateKind.ESCALATION, [extend, stop, _abort(say)], Choice.STOP)

    def describe(self, say: Say, run: RunFacts) -> Blocks:
        facts = [Detail(say("Limit"), self.condition), Detail(say("Spent"), run.spent)]
        if run.steps is not None:
            done = say("{} of {}", run.steps_done, run.language.counted(run.steps, "step"))
            extended = run.language.counted(run.extensions, "time") if run.extensions else say("Not yet")
            facts += [Detail(say("Done"), done), Detail(say("Extended"), extended)]
        yield Titled(say("Budget"), facts)


class ExtensionContext(Contract):
    """An agent has used up the model calls or the time of its step."""

    about: Literal["extension"]
    limit: str

    def terms(self, say: Say) -> GateTerms:
        extend = Offer(Choice.EXTEND, say("Extend"), say("grant the same budget again"), "success")
        stop = Offer(Choice.STOP, say("Stop"), say("hand in its work as it stands"))
        return GateTerms(GateKind.ESCALATION, [extend, stop, _abort(say)], Choice.STOP)

    def describe(self, say: Say, run: RunFacts) -> Blocks:
        yield from (Detail(say("Step"), run.step_label), Detail(say("Limit"), self.limit))
        yield Detail(say("Spent"), run.spent)


class StoppedContext(Contract):
    """A step that the operator has stopped."""

    about: Literal["stopped"]
    step: Step

    def terms(self, say: Say) -> GateTerms:
        go_on = Offer(Choice.CONTINUE, say("Go on"), say("from where it was; a note guides it"), "success")
        restart = Offer(Choice.RESTART, say("Start over"), say("set its work aside, and begin again"))
        skip = Offer(Choice.SKIP, say("Skip"), say("go on without it; the run ends degraded"))
        return GateTerms(GateKind.ESCALATION, [go_on, restart, skip, _abort(say)])

    def describe(self, say: Say, run: RunFacts) -> Blocks:
        yield from (Titled(say("Task"), [self.step]), Detail(say("Role"), self.step.role))


class ConflictContext(Contract):
    """A step's changes to the project, which do not merge with those accepted before them."""

    about: Literal["conflict"]
    conflicts: tuple[Conflict, ...]
    count: int
    """How many files conflict. `conflicts` has the first few."""
    tree: str
    """Where they can be edited, relative to the run's folder."""

    def terms(self, say: Say) -> GateTerms:
        offers = [
            Offer(Choice.REPAIR, say("Send back"), say("the step merges both; a note guides it")),
            Offer(Choice.EARLIER, say("Earlier work"), say("keep its lines where they conflict")),
            Offer(Choice.LATER, say("This step"), say("keep its lines where they conflict")),
            Offer(Choice.RESOLVED, say("Resolved"), say("you have edited the files, and removed the marks")),
            Offer(Choice.FAIL, say("Fail"), say("fail the step, and leave out all its changes"), "error"),
        ]
        return GateTerms(GateKind.ESCALATION, offers, Choice.FAIL)

    def describe(self, say: Say, run: RunFacts) -> Blocks:
        whole = say(
            "Both changed this file, and it has no lines to compare. The tree has this step's version."
        )
        for each in self.conflicts:
            yield Titled(each.path, [d.CommandText(each.lines.rstrip()) if each.lines else whole], "warning")
            if each.earlier:
                yield Titled(say("Earlier work"), [d.CommandText(each.earlier.rstrip())])
        yield Detail(say("More files"), str(self.count - len(self.conflicts) or ""))
        yield Detail(say("Edit in"), f"{run.folder}/{self.tree}" if run.folder else self.tree)


def _abort(say: Say) -> Offer:
    return Offer(Choice.ABORT, say("Abort"), say("cancel the run"), "error")


def _confirmation(say: Say) -> GateTerms:
    approve = Offer(Choice.APPROVE, say("Approve"), say("go ahead as shown"), "success")
    return GateTerms(GateKind.CONFIRMATION, [approve, _abort(say)])


def _gap(say: Say, skip: str, answer: str) -> GateTerms:
    return GateTerms(GateKind.GAP, [Offer(Choice.SKIP, say("Skip"), skip), _abort(say)], Choice.SKIP, answer)


def _plan(plan: PlanContext | ReviewContext, say: Say, run: RunFacts) -> Blocks:
    yield Titled(say("Why it is risky"), [Item("▲", risk, "warning") for risk in plan.risks], "warning")
    size = run.language.counted(len(plan.steps), "step")
    yield Titled(say("Plan"), [d.PlanSteps(plan.steps)], remarks=[size])
    yield Titled(say("New roles"), plan.derived)


def _tasks(title: str, steps: Sequence[Step]) -> Titled:
    told = [step for step in steps if step.task and step.task != step.label]
    return Titled(title, [Item("", step.task, heading=step.label) for step in told], repeats=True)


def _checks(say: Say, steps: Sequence[Step], final: Sequence[Check] = ()) -> Titled:
    """Approving a plan lets its checks' commands run, so they are shown whole."""
    checks = (*(check for step in steps for check in step.checks), *final)
    shown = [d.CommandText(shlex.join(c.command)) if c.command else Item("·", c.name) for c in checks]
    return Titled(say("Checks"), shown)


_OwnContext = (
    GoalContext
    | PlanContext
    | ReviewContext
    | StepContext
    | GapContext
    | AdjustmentContext
    | ChecksContext
    | LeaderContext
    | BudgetContext
    | ExtensionContext
    | StoppedContext
    | ConflictContext
)
GateContext = Annotated[
    _OwnContext | CommandRequest | HostRequest | WebRequest | QuestionRequest, Field(discriminator="about")
]


def declaration(
    context: GateContext,
) -> _OwnContext | _Permission | _HostPermission | _WebPermission | _Question:
    """What has the `terms` and `describe` of a context. A step's requests know nothing of gates."""
    if isinstance(context, CommandRequest):
        return _Permission(context)
    if isinstance(context, HostRequest):
        return _HostPermission(context)
    if isinstance(context, WebRequest):
        return _WebPermission(context)
    return _Question(context) if isinstance(context, QuestionRequest) else context
