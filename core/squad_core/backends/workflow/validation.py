"""Checks a workflow's tool calls, artifact paths and scripts before it runs."""

import ast

from squad_core import extras
from squad_core.backends.workflow.artifacts import artifact_path
from squad_core.locales import phrase
from squad_core.model.contract import parse, read_json
from squad_core.model.errors import InvalidInput, Refused, suggest
from squad_core.model.plans import Blueprint
from squad_core.model.roles import Role
from squad_core.model.settings import Settings
from squad_core.model.steps import CallTool, RunScript, WriteArtifact, filled


def vet(blueprint: Blueprint) -> None:
    roles = {role.key: role for role in blueprint.roles}
    for step in blueprint.steps:
        try:
            match step.action:
                case CallTool() as call:
                    _vet_call(call, roles[step.role])
                case WriteArtifact(path=path):
                    artifact_path(filled(path, lambda _: "x"))
                case RunScript() as script:
                    vet_script(script)
        except InvalidInput as error:
            raise InvalidInput(
                phrase(
                    "The workflow {blueprint}: Step {step!r}: {error}",
                    blueprint=blueprint.key,
                    step=step.id,
                    error=error,
                )
            ) from error


def require_scripts(settings: Settings) -> None:
    if not settings.workflow_scripts:
        raise Refused(
            phrase("Workflow scripts are off. To allow them, put workflow_scripts = true in config.toml.")
        )
    extras.require("scripts")


def _vet_call(call: CallTool, role: Role) -> None:
    from squad_core.backends.workflow.tool_calls import built_in

    tools = built_in(role)
    if call.tool in tools:
        if contract := tools[call.tool].arguments:
            parse(contract, read_json(filled(call.arguments, lambda _: "x"), "args"), "args")
    elif call.tool == "shell":
        raise InvalidInput(phrase("Its role's bash_permission is deny, so it cannot use the shell."))
    elif call.tool in ("web_search", "fetch_url"):
        raise InvalidInput(phrase("Its role's web_permission is deny, so it cannot use the web."))
    elif not role.mcp_servers:
        raise InvalidInput(
            phrase(
                "There is no tool {tool!r}. {hint}",
                tool=call.tool,
                hint=suggest(call.tool, [*tools, "shell"]),
            )
        )


def vet_script(script: RunScript) -> None:
    """Refuses a script that does not parse. What the sandbox's Python lacks is found when the script starts."""
    if not script.source.strip():
        raise InvalidInput(phrase("{name} is empty. Write the script.", name=script.name))
    try:
        ast.parse(script.source, script.name)
    except SyntaxError as error:
        raise InvalidInput(
            phrase(
                "{name}, line {line}: {problem}. Mend it there.",
                name=script.name,
                line=error.lineno or 1,
                problem=error.msg,
            )
        ) from error
    except (ValueError, RecursionError, MemoryError) as error:
        raise InvalidInput(
            phrase("{name} nests too deeply, or holds a NUL character. Mend it.", name=script.name)
        ) from error
