"""The `blueprint` commands."""

from pathlib import Path
from typing import Annotated

from squad_core.locales import tr
from squad_tui.cli.parsing import RunId, argument
from squad_tui.cli.session import Session


def list_blueprints(session: Session) -> None:
    """List the registered blueprints."""
    blueprints, problems = session.squad.blueprints.list()
    session.warn(problems)
    heads = [tr("BLUEPRINT"), tr("TOPOLOGY"), tr("STEPS"), tr("KEYWORDS"), tr("DESCRIPTION")]
    rows = [
        [b.key, b.run_topology or "graph", str(len(b.steps)), ",".join(b.keywords), b.description or b.name]
        for b in blueprints
    ]
    session.show(
        blueprints,
        lambda: session.table(heads, rows, tr("There are no blueprints yet."), "blueprint", "add", "FILE"),
    )


def add(session: Session, file: Annotated[Path, argument("FILE", "Its JSON file.")]) -> None:
    """Register a blueprint, or replace the one with its key."""
    known = {each.key for each in session.squad.blueprints.list().items}
    blueprint = session.squad.add_blueprint(file)
    said = tr(
        "Replaced the blueprint {}." if blueprint.key in known else "Added the blueprint {}.", blueprint.key
    )
    session.show(blueprint, said)


def save(session: Session, run: RunId, key: Annotated[str, argument("KEY", "A new key.")]) -> None:
    """Save a run's plan and roles as a blueprint."""
    blueprint = session.squad.add_blueprint(session.squad.plan_as_blueprint(run, key), replace=False)
    session.show(blueprint, tr("Saved the blueprint {}.", blueprint.key))


def remove(session: Session, key: Annotated[str, argument("KEY", "The blueprint's key.")]) -> None:
    """Remove a blueprint. Runs that follow it keep their copy."""
    session.squad.blueprints.remove(key)
    session.show({"removed": key}, tr("Removed the blueprint {}.", key))
