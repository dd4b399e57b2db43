"""Every command of the command line, and the English that their help pages look up."""

from squad_tui.cli.parsing import Group, command
from squad_tui.cli.root import console, root
from squad_tui.cli.session import Session


def every_command(group=None, words=()):
    """The words that name each command or group, with a context for it."""
    group = group or root()
    context = group.make_context("agent-squad", [], obj=Session(), resilient_parsing=True)
    yield words, context
    for name in group.list_commands(context) if isinstance(group, Group) else ():
        yield from every_command(group.get_command(context, name), (*words, name))


def help_texts():
    for _, context in [*every_command(), *every_command(command("", console))]:
        yield from context.command.help.split("\n\n")
        yield from (each.help for each in context.command.get_params(context) if each.help)
