"""The `blueprint` commands."""

from pathlib import Path
from typing import Annotated

from squad_tui.cli.parsing import RunId, argument
from squad_tui.cli.session import Session


def list_blueprints(session: Session) -> None:
    """List the registered blueprints."""
    blueprints, problems = session.squad.blueprints.list()
    session.warn(problems)
    heads = ["BLUEPRINT", "TOPOLOGY", "STEPS", "KEYWORDS", "DESCRIPTION"]
    rows = [
        [b.key, b.run_topology or "graph", str(len(b.steps)), ",".join(b.keywords), b.description or b.name]
        for b in blueprints
    ]
    session.show(blueprints, lambda: session.table(heads, rows, "blueprints", "blueprint", "add", "FILE"))


def add(session: Session, file: Annotated[Path, argument("FILE", "Its JSON file.")]) -> None:
    """Register a blueprint, or replace the one with its key."""
    known = {each.key for each in session.squad.blueprints.list().items}
    blueprint = session.squad.add_blueprint(file)
    verb = "Replaced" if blueprint.key in known else "Added"
    session.show(blueprint, f"{verb} the blueprint {blueprint.key}.")


def save(session: Session, run: RunId, key: Annotated[str, argument("KEY", "A new key.")]) -> None:
    """Save a run's plan and roles as a blueprint."""
    blueprint = session.squad.add_blueprint(session.squad.plan_as_blueprint(run, key), replace=False)
    session.show(blueprint, f"Saved the blueprint {blueprint.key}.")


def remove(session: Session, key: Annotated[str, argument("KEY", "The blueprint's key.")]) -> None:
    """Remove a blueprint. Runs that follow it keep their copy."""
    session.squad.blueprints.remove(key)
    session.removed("blueprint", key)
