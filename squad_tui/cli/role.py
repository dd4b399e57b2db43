"""The `role` commands."""

import shlex
from pathlib import Path
from typing import Annotated

from squad_core.locales import phrase, tr
from squad_core.model.errors import InvalidInput
from squad_tui.cli.parsing import argument, flag
from squad_tui.cli.session import Session

Key = Annotated[str, argument("KEY", "The role's key.")]
Description = Annotated[str | None, flag("TEXT", "What it is for.")]
Instructions = Annotated[str | None, flag("TEXT", "What it is told in every step.")]


def list_roles(session: Session) -> None:
    """List the registered roles."""
    roles, problems = session.squad.roles.list()
    session.warn(problems)
    heads = [
        tr("ROLE"),
        tr("NAME"),
        tr("BACKEND"),
        tr("MODEL"),
        tr("FILES"),
        tr("SHELL"),
        tr("WEB"),
        tr("KEYWORDS"),
        tr("DESCRIPTION"),
    ]
    rows = [
        [
            r.key,
            r.name,
            r.backend,
            r.model,
            r.tool_profile,
            r.bash_permission,
            r.web_permission,
            ",".join(r.keywords),
            r.description,
        ]
        for r in roles
    ]
    session.show(
        roles,
        lambda: session.table(heads, rows, tr("There are no roles yet."), "role", "add", "--role", "NAME"),
    )


def add(
    session: Session,
    file: Annotated[Path | None, flag("FILE", "A JSON file with one role.", "--file", "-f")] = None,
    key: Annotated[str | None, flag("KEY", "The role's key.", "--role")] = None,
    name: Annotated[str | None, flag("TEXT", "Its name for people.")] = None,
    description: Description = None,
    instructions: Instructions = None,
    backend: Annotated[str | None, flag("NAME", "agent-native by default.")] = None,
    model: Annotated[str | None, flag("NAME", "Its own model.")] = None,
    keywords: Annotated[str | None, flag("A,B", "Words of goals that it fits.")] = None,
    skills: Annotated[str | None, flag("A,B", "What it is good at.")] = None,
    tool_profile: Annotated[str | None, flag("P", "read, or write (default).")] = None,
    bash_permission: Annotated[str | None, flag("P", "deny (default), ask or allow.")] = None,
    web_permission: Annotated[str | None, flag("P", "deny, ask (default) or allow.")] = None,
    hitl_mode: Annotated[str | None, flag("MODE", "interactive, auto or disabled.")] = None,
    max_concurrent_tasks: Annotated[int | None, flag("N", "Most steps at once.")] = None,
    base_role: Annotated[str | None, flag("KEY", "The role that it refines.")] = None,
    command: Annotated[
        str | None, flag("CMD", "Its program, split as a shell would. Sets the backend.")
    ] = None,
) -> None:
    """Register a role from a file or from flags, or replace the one with its key."""
    flags = {
        "key": key,
        "name": name,
        "description": description,
        "instructions": instructions,
        "backend": "command" if command and backend is None else backend,
        "model": model,
        "keywords": keywords,
        "skills": skills,
        "tool_profile": tool_profile,
        "bash_permission": bash_permission,
        "web_permission": web_permission,
        "hitl_mode": hitl_mode,
        "max_concurrent_tasks": max_concurrent_tasks,
        "base_role": base_role,
        "command": None if command is None else _split(command),
    }
    fields = {field: value for field, value in flags.items() if value is not None}
    if file and fields:
        raise InvalidInput(
            phrase("-f takes the whole role from the file. Put the other flags' values in there.")
        )
    if not file and key is None:
        raise InvalidInput(phrase("Name the role with --role KEY, or give a file with -f FILE."))
    known = {role.key for role in session.squad.roles.list().items}
    role = session.squad.add_role(file or fields)
    said = tr(
        "Replaced the role {}, on the {} backend."
        if role.key in known
        else "Added the role {}, on the {} backend.",
        role.key,
        role.backend,
    )
    session.show(role, said)


def _split(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError:
        raise InvalidInput(
            phrase("--command has an open quote, or ends in a backslash. Quote it as you would in a shell.")
        ) from None


def remove(session: Session, key: Key) -> None:
    """Remove a role. Runs that have it keep their copy."""
    session.squad.roles.remove(key)
    session.show({"removed": key}, tr("Removed the role {}.", key))


def recommend(session: Session, query: Annotated[str, argument("TEXT", "A goal or task.")]) -> None:
    """Rank the roles by how well they fit a goal."""
    session.warn(session.squad.roles.list().problems)
    ranked = session.squad.recommend(query)
    if session.as_json:
        session.out.json([role.model_dump(mode="json") | {"score": score} for role, score in ranked])
    elif ranked:
        rows = ([r.key, r.name, f"{score:.2f}", ",".join(r.keywords), r.description] for r, score in ranked)
        session.out.table([tr("ROLE"), tr("NAME"), tr("SCORE"), tr("KEYWORDS"), tr("DESCRIPTION")], rows)
    else:
        session.out.line(tr("No role fits. Roles are matched by their keywords, skills and description."))


def derive(
    session: Session,
    base: Annotated[str, argument("BASE", "The role to start from.")],
    key: Key,
    description: Description = None,
    instructions: Instructions = None,
) -> None:
    """Make a specialized role, with its base's backend and rights."""
    role = session.squad.derive_role(base, key, description or "", instructions or "")
    session.show(role, tr("Derived the role {key} from {base}.", key=role.key, base=role.base_role))
