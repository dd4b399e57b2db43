"""Asks a planner for a run's plan, and checks what comes back."""

from squad_core.engine.resources import Resources
from squad_core.model.errors import InvalidInput, suggest
from squad_core.model.options import Options
from squad_core.model.plans import Blueprint, Plan, PlanRequest, Proposal
from squad_core.model.roles import Role
from squad_core.model.state import RunState
from squad_core.model.text import Language
from squad_core.topologies import TOPOLOGIES


async def propose(
    resources: Resources,
    goal: str,
    language: Language,
    options: Options,
    blueprint: Blueprint | None,
    round: int = 0,
    assume: bool = False,
) -> Proposal:
    """Raises InvalidInput for a plan that cannot run."""
    topology = TOPOLOGIES[options.topology]
    registry, broken = resources.known_roles()
    request = PlanRequest(
        goal=goal,
        language=language,
        options=options,
        registry=registry,
        blueprint=blueprint,
        sketch=topology.sketch(options, language),
        round=round,
        assume=assume,
    )
    for role in blueprint.roles if blueprint and broken else ():
        # A broken file must not let the blueprint's role of the same key run in its place.
        resources.roles.refuse_if_broken(role.key)
    try:
        proposal = await resources.planners[options.planner](request)
        if proposal.plan is None:
            if broken and (proposal.minimal or proposal.failure):
                raise InvalidInput("No registered role can be read.")
            return proposal
        plan = _on_the_runs_backend(proposal.plan, options, registry)
        topology.check(plan, options)
        _check_evaluator(plan, options)
    except InvalidInput as error:
        raise InvalidInput(" ".join([str(error), *broken])) from None
    for role in plan.roles:
        try:
            resources.require_backend(role.backend)
        except InvalidInput as error:
            return Proposal(failure=f"role {role.key} cannot run. {error}")
    return Proposal(plan=plan)


async def propose_again(resources: Resources, state: RunState) -> Proposal:
    """The work of a planning step."""
    last = state.clarifications[-1] if state.clarifications else None
    if last and last.minimal:
        known = {role.key for role in resources.known_roles()[0]}
        for role in state.proposals[-1].minimal:
            if role.key not in known:
                resources.roles.put(_with_backend(role, state.options))
    assume = any(each.assume for each in state.clarifications)
    blueprint = state.created.blueprint
    return await propose(
        resources, state.full_goal, state.language, state.options, blueprint, len(state.proposals), assume
    )


def _with_backend(role: Role, options: Options) -> Role:
    return role.but(backend=options.backend) if options.backend else role


def _on_the_runs_backend(plan: Plan, options: Options, registry: tuple[Role, ...]) -> Plan:
    roles = tuple(
        role if role.names_backend and role.key not in plan.derived else _with_backend(role, options)
        for role in plan.roles
    )
    bases = {role.key: role for role in (*plan.roles, *registry) if role.key not in plan.derived}
    widened = any(
        role.base_role not in bases or not role.within_rights_of(bases[role.base_role])
        for role in roles
        if role.key in plan.derived
    )
    return plan.but(roles=roles, widened=widened)


def _check_evaluator(plan: Plan, options: Options) -> None:
    keys = [role.key for role in plan.roles]
    if (name := options.evaluator_role) and name not in keys:
        raise InvalidInput(f"evaluator_role names the unknown role {name!r}. {suggest(name, keys)}")
