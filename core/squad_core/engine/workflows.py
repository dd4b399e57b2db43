"""Finds the workflow that a request asks for, as a blueprint."""

from squad_core.engine.resources import Resources
from squad_core.model.errors import InvalidInput
from squad_core.model.plans import Blueprint, RunRequest
from squad_core.model.recommend import best_match


def chosen(resources: Resources, request: RunRequest) -> Blueprint | None:
    """The workflow named by key, or else by an intent in a goal that leaves the layout open."""
    workflows, key = resources.workflows, request.workflow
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
    blueprint = resources.compiled(workflow, request.inputs, request.goal)
    if workflow.has_script:
        from squad_core.backends.workflow.vetting import require_scripts

        require_scripts(resources.settings)
    return blueprint
