"""The ways in which a model call fails, by what the caller can do about each."""

from squad_core.model.errors import SquadError


class ModelError(SquadError):
    """Trying again will not help until something is changed."""


class NoAccess(ModelError):
    """The address, the key or the account is wrong, whatever was asked."""


class Rejected(ModelError):
    """The server does not accept something in the request."""


class ContextOverflow(ModelError):
    """The conversation is too long for the model."""


class CutOff(ModelError):
    """The reply stopped at the length limit."""


class BadReply(ModelError):
    """A structured reply that does not validate."""


class Unavailable(ModelError):
    """A failure of the network or the server, which may pass."""

    transient = True


class Busy(Unavailable):
    """A failure before any reply, which the client itself waits out."""

    def __init__(self, message: str, retry_after_s: float | None = None) -> None:
        super().__init__(message)
        self.retry_after_s = retry_after_s
