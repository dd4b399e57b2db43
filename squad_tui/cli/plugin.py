"""The `plugin` commands."""

from pathlib import Path
from typing import Annotated

from squad_core.locales import phrase, tr
from squad_core.model.errors import InvalidInput
from squad_tui.cli.parsing import argument
from squad_tui.cli.session import Session
from squad_tui.figures import listed


def list_plugins(session: Session) -> None:
    """List the plugins, with their workflows."""
    plugins, problems = session.squad.plugins.list()
    session.warn(problems)
    heads = [tr("PLUGIN"), tr("WORKFLOWS"), tr("COPIED FROM")]
    rows = [
        [each.key, ",".join(workflow.key for workflow in each.workflows), each.folder] for each in plugins
    ]
    session.show(
        plugins, lambda: session.table(heads, rows, tr("There are no plugins yet."), "plugin", "add", "DIR")
    )


def add(session: Session, folder: Annotated[str, argument("DIR", "Its folder.")]) -> None:
    """Register a copy of a folder's workflows and scripts. Add it again after a change."""
    # An unset shell variable must not stand for this folder.
    if not folder.strip():
        raise InvalidInput(phrase("DIR is empty. Name the plugin's folder."))
    known = {each.key for each in session.squad.plugins.list().items}
    plugin = session.squad.add_plugin(Path(folder))
    keys = listed(each.key for each in plugin.workflows)
    said = tr(
        "Replaced the plugin {}: {}." if plugin.key in known else "Added the plugin {}: {}.", plugin.key, keys
    )
    session.show(plugin, said)


def remove(session: Session, name: Annotated[str, argument("NAME", "The plugin's name.")]) -> None:
    """Remove a plugin. Its folder stays, and runs keep their copy."""
    session.squad.plugins.remove(name)
    session.show({"removed": name}, tr("Removed the plugin {}.", name))
