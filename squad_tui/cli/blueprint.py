"""The `blueprint` commands."""

from pathlib import Path
from typing import Annotated

import typer

from squad_tui.cli.parsing import RunId, session_of


def list_blueprints(ctx: typer.Context) -> None:
    """List the registered blueprints."""
    session = session_of(ctx)
    blueprints, problems = session.squad.blueprints.list()
    session.warn(problems)
    heads = ["BLUEPRINT", "TOPOLOGY", "STEPS", "KEYWORDS", "DESCRIPTION"]
    rows = [
        [b.key, b.run_topology or "graph", str(len(b.steps)), ",".join(b.keywords), b.description or b.name]
        for b in blueprints
    ]
    session.show(blueprints, lambda: session.table(heads, rows, "blueprints", "blueprint", "add", "FILE"))


def add(
    ctx: typer.Context, file: Annotated[Path, typer.Argument(metavar="FILE", help="Its JSON file.")]
) -> None:
    """Register a blueprint, or replace the one with its key."""
    session = session_of(ctx)
    known = {each.key for each in session.squad.blueprints.list().items}
    blueprint = session.squad.add_blueprint(file)
    verb = "Replaced" if blueprint.key in known else "Added"
    session.show(blueprint, lambda: session.out.line(f"{verb} the blueprint {blueprint.key}."))


def save(
    ctx: typer.Context, run: RunId, key: Annotated[str, typer.Argument(metavar="KEY", help="A new key.")]
) -> None:
    """Save a run's plan and roles as a blueprint."""
    session = session_of(ctx)
    blueprint = session.squad.add_blueprint(session.squad.plan_as_blueprint(run, key), replace=False)
    session.show(blueprint, lambda: session.out.line(f"Saved the blueprint {blueprint.key}."))


def remove(
    ctx: typer.Context, key: Annotated[str, typer.Argument(metavar="KEY", help="The blueprint's key.")]
) -> None:
    """Remove a blueprint. Runs that follow it keep their copy."""
    session = session_of(ctx)
    session.squad.blueprints.remove(key)
    session.removed("blueprint", key)
