"""What a tool may reach on the network, going by what the operator has decided at gates."""

from squad_core.backends.tools.definition import CallContext
from squad_core.model.gate_terms import Choice
from squad_core.model.outcomes import HostRequest


def allowed_once(use: CallContext) -> tuple[str, ...]:
    """The hosts that the step may reach one more time, those that this call has just been given included."""
    if not isinstance(use.asked, HostRequest):
        return use.hosts_once
    given = use.asked.hosts if use.reply and use.reply.choice == Choice.ONCE else ()
    return (*use.asked.allowed_once, *given)


def decided_hosts(use: CallContext) -> dict[str, bool]:
    """Whether each host is allowed or refused. For one that is not here, suspend with a HostRequest."""
    return dict.fromkeys(allowed_once(use), True) | dict(use.assignment.hosts)
