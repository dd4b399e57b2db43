"""The default planner. It uses no model: a blueprint's steps, or the topology's sketch with roles cast."""

from squad_core.model.plans import Blueprint, Plan, PlanRequest, Proposal
from squad_core.model.roles import Role
from squad_core.model.steps import Step
from squad_core.planning.casting import cast, minimal_roles, named_role


async def plan(request: PlanRequest) -> Proposal:
    blueprint = request.blueprint or Blueprint(key="none")
    known = {role.key: role for role in (*blueprint.roles, *request.registry)}
    # What does a workflow's actions, and with which rights, is the workflow's own affair.
    known |= {role.key: role for role in blueprint.roles if role.traits.does_actions}
    if not known:
        return _without_roles(request)
    chosen = {role.key: role for role in (named_role(name, known) for name in request.options.roles)}
    duties = [duty for duty in request.sketch.duties if duty.office or not blueprint.steps]
    held = cast(duties, request.goal, known, list(chosen.values()), _names_in(blueprint.steps).keys())
    left_out = {duty.key for duty in duties} - held.keys()
    sketched = (step for step in request.sketch.steps if step.role not in left_out)
    steps = blueprint.steps or tuple(_filled(step, held) for step in sketched)

    playing = {role.key: role for role in held.values()}
    available = known | playing
    own = (role.key for role in blueprint.roles)
    wanted = [*own, *chosen, *_names_in(steps), *playing, *judges(request, blueprint)]
    made = Plan(
        steps=steps,
        roles=tuple(available[key] for key in dict.fromkeys(wanted) if key in available),
        derived=tuple(key for key in playing if key not in known),
        officers={duty.key: held[duty.key].key for duty in duties if duty.office},
        template=blueprint.template,
        checks=blueprint.checks,
        risks=tuple(
            request.language.phrase("Step {id} is marked high risk: {label}", id=step.id, label=step.label)
            for step in steps
            if step.high_risk
        ),
    )
    return Proposal(plan=made)


def judges(request: PlanRequest, blueprint: Blueprint) -> list[str]:
    """The roles that have no step, and look at the steps of others."""
    of_steps = (check for step in blueprint.steps for check in step.checks)
    checks = (*blueprint.checks, *request.options.checks, *of_steps)
    return [request.options.evaluator_role, *(check.role for check in checks)]


def _names_in(steps: tuple[Step, ...]) -> dict[str, None]:
    return dict.fromkeys(name for step in steps for name in (step.role, step.handoff) if name)


def _filled(step: Step, held: dict[str, Role]) -> Step:
    role, handoff = (held[duty].key if duty in held else duty for duty in (step.role, step.handoff))
    return step.but(role=role, handoff=handoff)


def _without_roles(request: PlanRequest) -> Proposal:
    say = request.language.say
    how = "`agent-squad role add --role KEY --backend BACKEND`"
    if request.assume:
        failure = say(
            "No role is registered, so nobody can do the work. Add one with {how}, then start again.", how=how
        )
        return Proposal(failure=failure)
    question = request.language.phrase(
        "No role is registered yet. Choose `minimal` to register four general roles (planner,"
        " researcher, writer and reviewer), or add your own with {how} and then answer here.",
        how=how,
    )
    minimal = tuple(role.on(request.options.backend) for role in minimal_roles(request.language))
    return Proposal(question=question, minimal=minimal)
