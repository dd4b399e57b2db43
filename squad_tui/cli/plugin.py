"""The `plugin` commands."""

from pathlib import Path
from typing import Annotated

from squad_core.model.errors import InvalidInput
from squad_tui.cli.parsing import argument
from squad_tui.cli.session import Session


def list_plugins(session: Session) -> None:
    """List the plugins, with their workflows."""
    plugins, problems = session.squad.plugins.list()
    session.warn(problems)
    heads = ["PLUGIN", "WORKFLOWS", "COPIED FROM"]
    rows = [
        [each.key, ",".join(workflow.key for workflow in each.workflows), each.folder] for each in plugins
    ]
    session.show(plugins, lambda: session.table(heads, rows, "plugins", "plugin", "add", "DIR"))


def add(session: Session, folder: Annotated[str, argument("DIR", "Its folder.")]) -> None:
    """Register a copy of a folder's workflows and scripts. Add it again after a change."""
    # An unset shell variable must not stand for this folder.
    if not folder.strip():
        raise InvalidInput("DIR is empty. Name the plugin's folder.")
    known = {each.key for each in session.squad.plugins.list().items}
    plugin = session.squad.add_plugin(Path(folder))
    verb, keys = "Replaced" if plugin.key in known else "Added", [each.key for each in plugin.workflows]
    session.show(plugin, f"{verb} the plugin {plugin.key}: {', '.join(keys)}.")


def remove(session: Session, name: Annotated[str, argument("NAME", "The plugin's name.")]) -> None:
    """Remove a plugin. Its folder stays, and runs keep their copy."""
    session.squad.plugins.remove(name)
    session.removed("plugin", name)
