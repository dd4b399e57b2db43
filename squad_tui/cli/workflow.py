"""The `workflow` commands."""

from collections.abc import Awaitable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from squad_core.locales import phrase, tr, worded
from squad_core.model.errors import InvalidInput
from squad_tui.cli.parsing import argument, assignment, flag
from squad_tui.cli.run import HitlMode, Model, Project, RunOptions, attend, run_options, warn_of_inputs
from squad_tui.cli.session import Code, Session

if TYPE_CHECKING:
    from pydantic import JsonValue

    from squad_core.workflows.definitions import Workflow

_KEY_OR_FILE = argument("KEY", "A workflow's key, or a JSON file.")
Inputs = Annotated[list[str] | None, flag("KEY=VALUE", "An input. Repeats.", "--input")]


def list_workflows(session: Session) -> None:
    """List the workflows of workflows.d and of the plugins."""
    workflows, problems = session.squad.workflows.list()
    session.warn(problems)
    heads = [tr("WORKFLOW"), tr("STEPS"), tr("INPUTS"), tr("INTENTS"), tr("DESCRIPTION")]
    rows = [
        [w.key, str(len(w.steps)), ",".join(w.inputs), ",".join(w.intents), w.description or w.name]
        for w in workflows
    ]
    session.show(
        workflows,
        lambda: session.table(heads, rows, tr("There are no workflows yet."), "plugin", "add", "DIR"),
    )


def validate(session: Session, key: Annotated[str, _KEY_OR_FILE] = "", inputs: Inputs = None) -> None:
    """Check a workflow without running it; with no KEY, all of them."""
    workflows, problems = ((_find(session, key),), ()) if key else session.squad.workflows.list()
    if problems:
        raise InvalidInput("\n".join(map(worded, problems)))
    for workflow in workflows:
        session.squad.compile_workflow(workflow, _inputs(inputs or ()))
        if workflow.has_script and not session.squad.settings.workflow_scripts:
            session.warn(
                [tr("{} has a script, so it needs workflow_scripts = true in config.toml.", workflow.key)]
            )
    keys = ", ".join(each.key for each in workflows)
    session.show(workflows, tr("Valid: {}.", keys) if keys else tr("There are no workflows."))


def compile_workflow(session: Session, key: Annotated[str, _KEY_OR_FILE], inputs: Inputs = None) -> None:
    """Print the blueprint that a workflow becomes."""
    blueprint = session.squad.compile_workflow(_find(session, key), _inputs(inputs or ()))
    session.out.json(blueprint.model_dump(mode="json", exclude_unset=True))


def run(
    session: Session,
    key: Annotated[str, argument("KEY", "The workflow's key.")],
    inputs: Inputs = None,
    goal: Annotated[str, flag("TEXT", "By default, its description.")] = "",
    backend: Annotated[str, flag("NAME", "The backend of its prompts.")] = "",
    model: Model = "",
    hitl_mode: HitlMode = "",
    materials: Annotated[list[Path] | None, flag("DIR", "A folder or file for its steps. Repeats.")] = None,
    project: Project = None,
    option: RunOptions = None,
) -> Awaitable[Code]:
    """Start a workflow, watch it and decide at its gates."""
    if project is not None and not project.strip():
        raise InvalidInput(phrase("{} is empty. Give it a value, or leave the flag out.", "--project"))
    flags: dict[str, JsonValue] = {"backend": backend, "model": model, "hitl_mode": hitl_mode}
    options = run_options(option or [], {name: value for name, value in flags.items() if value})
    given = _inputs(inputs or ())

    async def start() -> Code:
        session.followed = await session.squad.start_workflow(
            key, given, goal=goal, materials=materials or (), project=project, **options
        )
        warn_of_inputs(session)
        return await attend(session)

    return start()


def _find(session: Session, key: str) -> "Workflow":
    """No key has a slash, and few end in .json."""
    is_file = "/" in key or key.lower().endswith(".json")
    return session.squad.workflows.read(Path(key)) if is_file else session.squad.workflows.get(key)


def _inputs(given: Sequence[str]) -> dict[str, str]:
    inputs: dict[str, str] = {}
    for name, value in (assignment("--input", each) for each in given):
        if inputs.setdefault(name, value) != value:
            raise InvalidInput(phrase("--input {} is given twice, with different values. Keep one.", name))
    return inputs
