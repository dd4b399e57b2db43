"""Turns steps as written into a checked graph, in which every step lists its needs."""

from collections.abc import Collection, Iterable, Sequence
from graphlib import CycleError, TopologicalSorter

from squad_core.locales import phrase
from squad_core.model import limits
from squad_core.model.errors import InvalidInput, suggest
from squad_core.model.plugins import WORKFLOW
from squad_core.model.roles import Role
from squad_core.model.steps import Step


def as_written(steps: Sequence[Step], after: tuple[str, ...] = ()) -> list[Step]:
    """A step without `needs` follows the one before it, or the whole parallel group before it."""
    arranged: list[Step] = []
    group: list[str] = []
    for step in steps:
        if group and not step.parallel:
            after, group = tuple(group), []
        arranged.append(step if step.needs is not None else step.but(needs=after))
        if step.parallel:
            group.append(step.id)
        else:
            after = (step.id,)
    return arranged


def all_at_once(steps: Sequence[Step]) -> list[Step]:
    return [step if step.needs is not None else step.but(needs=()) for step in steps]


def with_implied_needs(steps: Sequence[Step]) -> list[Step]:
    """A branch's steps wait for the step that picks it, and a handoff's receiver for its sender."""
    implied: dict[str, list[str]] = {}
    next_of_role: dict[str, str] = {}
    for step in reversed(steps):
        for target in (target for branch in step.branches for target in branch.then):
            implied.setdefault(target, []).append(step.id)
        if step.handoff and step.handoff in next_of_role:
            implied.setdefault(next_of_role[step.handoff], []).append(step.id)
        next_of_role[step.role] = step.id
    steps = [with_needs(step, implied[step.id]) if step.id in implied else step for step in steps]
    # Were the run to go on past a failed router, it would take every branch.
    return [step.but(critical=True) if step.branches else step for step in steps]


def unconfirmed(steps: Iterable[Step]) -> tuple[Step, ...]:
    """For steps that no person saw in a plan: the risky ones ask for themselves."""
    return tuple(step.but(requires_approval=True) if step.high_risk else step for step in steps)


def with_needs(step: Step, more: Iterable[str]) -> Step:
    return step.but(needs=tuple(dict.fromkeys([*(step.needs or ()), *more])))


def check_graph(steps: Sequence[Step]) -> None:
    """Refuses, by name, whatever would keep a graph from running to its end."""
    if len(steps) > limits.STEPS:
        raise InvalidInput(
            phrase(
                "{count:,} steps are over the limit of {limit:,} a run. Split the work.",
                count=len(steps),
                limit=limits.STEPS,
            )
        )
    ids: set[str] = set()
    in_order = True
    for step in steps:
        if step.id in ids:
            raise InvalidInput(
                phrase("Two steps have the id {step!r}. Give each step its own.", step=step.id)
            )
        in_order = in_order and ids.issuperset(step.needs or ())
        ids.add(step.id)
    for step in steps:
        for other in (*(step.needs or ()), *(target for branch in step.branches for target in branch.then)):
            if other not in ids:
                raise InvalidInput(
                    phrase(
                        "Step {step!r} names {other!r}, which is no step. {hint}",
                        step=step.id,
                        other=other,
                        hint=suggest(other, ids),
                    )
                )
    if not in_order:
        try:
            TopologicalSorter({step.id: step.needs or () for step in steps}).prepare()
        except CycleError as error:
            cycle = " → ".join(error.args[1])
            raise InvalidInput(
                phrase("These steps wait for each other in a cycle: {cycle}. Remove one need.", cycle=cycle)
            ) from None


def check_actions(steps: Iterable[Step], roles: Iterable[Role]) -> None:
    """On any other backend an action would be taken for a task, and a confirmation would ask nobody."""
    hosts = {role.key for role in roles if role.traits.does_actions}
    for step in steps:
        if step.action and step.role not in hosts:
            raise InvalidInput(
                phrase(
                    "Step {step!r} has an action, so its role needs the backend {workflow}.",
                    step=step.id,
                    workflow=WORKFLOW,
                )
            )
        if step.role in hosts and not step.action:
            raise InvalidInput(
                phrase(
                    "Step {step!r} has no action, and {role} does nothing else.", step=step.id, role=step.role
                )
            )


def check_roles(steps: Iterable[Step], roles: Collection[str], role_optional: bool = False) -> None:
    for step in steps:
        if not step.role and not role_optional:
            raise InvalidInput(
                phrase('Step {step!r} has no "role". Name the role that does it.', step=step.id)
            )
        for role in filter(None, (step.role, step.handoff, *(check.role for check in step.checks))):
            if role not in roles:
                raise InvalidInput(
                    phrase(
                        "Step {step!r} names the unknown role {role!r}."
                        " {hint} Add it with `agent-squad role add`, or to the blueprint's roles.",
                        step=step.id,
                        role=role,
                        hint=suggest(role, roles),
                    )
                )
