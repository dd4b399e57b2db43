"""Tokens and cost. None means unknown, which is not zero."""

from typing import TypeVar

from pydantic import NonNegativeFloat, NonNegativeInt

from squad_core.model.contract import Contract

N = TypeVar("N", int, float)


class Usage(Contract):
    input_tokens: NonNegativeInt | None = None
    output_tokens: NonNegativeInt | None = None
    cost: NonNegativeFloat | None = None
    cached_tokens: NonNegativeInt | None = None
    """The part of `input_tokens` that the provider read from its cache."""
    reasoning_tokens: NonNegativeInt | None = None
    """The part of `output_tokens` that the model spent on thinking."""
    unmetered_calls: int = 0
    """Calls whose server reported nothing."""
    estimated: bool = False
    """Whether the sums hold estimates for such calls. If not, they are lower bounds."""

    @property
    def tokens(self) -> int | None:
        return _sum(self.input_tokens, self.output_tokens)

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            input_tokens=_sum(self.input_tokens, other.input_tokens),
            output_tokens=_sum(self.output_tokens, other.output_tokens),
            cost=_sum(self.cost, other.cost),
            cached_tokens=_sum(self.cached_tokens, other.cached_tokens),
            reasoning_tokens=_sum(self.reasoning_tokens, other.reasoning_tokens),
            unmetered_calls=self.unmetered_calls + other.unmetered_calls,
            estimated=self.estimated or other.estimated,
        )


def _sum(a: N | None, b: N | None) -> N | None:
    return b if a is None else a if b is None else a + b


NO_USAGE = Usage.model_construct()
