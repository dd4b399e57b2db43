"""The ways in which a model call fails, by what the caller can do about each."""

from squad_core.model.errors import SquadError


class ModelError(SquadError):
    """Trying again will not help until something is changed."""


class NoAccess(ModelError):
    """The address, the key or the account is wrong, whatever was asked."""


class NoCredit(NoAccess):
    """The account has no money or quota left. A person has to act, but a fallback model may answer."""


class Rejected(ModelError):
    """The server does not accept something in the request."""


class ToolsRefused(Rejected):
    """The server offers this model no tools."""


class ContextOverflow(ModelError):
    """The conversation is too long for the model."""


class CutOff(ModelError):
    """The reply stopped at the length limit."""


class EmptyReply(ModelError):
    """The reply has neither text nor a tool call."""


class CallAsText(ModelError):
    """The model tried to call a tool, and what arrived was markup or nothing."""


class BadReply(ModelError):
    """A structured reply that does not validate."""


class Unavailable(ModelError):
    """A failure of the network or the server, which may pass."""

    def __init__(self, message: str, retry_after_s: float | None = None) -> None:
        super().__init__(message)
        self.retry_after_s = retry_after_s


class Unreachable(Unavailable):
    """No provider answered. It is an outage only at an address that has answered before."""


class Outage(ModelError):
    """A provider stayed unavailable for as long as the caller would wait."""

    pauses = True
