"""Finds the workflow that a request asks for, and compiles it with this process's roles and settings."""

from collections.abc import Mapping
from functools import partial

from squad_core.engine.resources import Resources
from squad_core.model.compiler import compile_workflow
from squad_core.model.errors import InvalidInput
from squad_core.model.plans import Blueprint, RunRequest
from squad_core.model.recommend import best_match
from squad_core.model.workflows import Workflow
from squad_core.workspace.workflows import Workflows


def registry(resources: Resources) -> Workflows:
    return Workflows(resources.data, partial(_check, resources))


def compiled(
    resources: Resources, workflow: Workflow, inputs: Mapping[str, str], goal: str = ""
) -> Blueprint:
    from squad_core.backends.workflow.vetting import vet

    blueprint = compile_workflow(workflow, inputs, resources.known_roles()[0], goal=goal)
    for role in blueprint.roles:
        resources.require_backend(role.backend)
    vet(blueprint)
    return blueprint


def chosen(resources: Resources, request: RunRequest) -> Blueprint | None:
    """The workflow named by key, or else by an intent in a goal that leaves the layout open."""
    workflows, key = registry(resources), request.workflow
    laid_out = request.options.get("topology") or request.options.get("diff")
    if request.task_key and not key:
        is_workflow = any(each.key == request.task_key for each in workflows.declared())
        if is_workflow and all(each.key != request.task_key for each in resources.blueprints.list().items):
            key = request.task_key
    elif not (key or request.blueprint or laid_out):
        found = best_match(request.goal, [(each.key, each.intents) for each in workflows.declared()])
        key = found or ""
    if not key:
        return None
    if laid_out:
        raise InvalidInput(f"The workflow {key} has its own order of steps. Leave the topology and diff out.")
    workflow = workflows.get(key)
    blueprint = compiled(resources, workflow, request.inputs, request.goal)
    if workflow.has_script:
        from squad_core.backends.workflow.vetting import require_scripts

        require_scripts(resources.settings)
    return blueprint


def _check(resources: Resources, workflow: Workflow) -> None:
    compiled(resources, workflow, {})
