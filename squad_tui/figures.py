"""Times, counts and costs in a few cells."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from squad_core import locales

if TYPE_CHECKING:
    from squad_core.model.usage import Usage


def duration(seconds: float) -> str:
    if seconds < 59.95:
        return f"{seconds:.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m{rest:02d}s" if minutes < 60 else f"{minutes // 60}h{minutes % 60:02d}m"


def age(seconds: float) -> str:
    for unit, size in ("d", 86400), ("h", 3600), ("m", 60):
        if seconds >= size:
            return f"{int(seconds // size)}{unit}"
    return "now"


def countdown(seconds: float) -> str:
    """Such as "in 12s", or "now" once it is due."""
    left = math.ceil(seconds)
    return "now" if left <= 0 else f"in {left}s" if left < 100 else f"in {age(left)}"


def amount(number: int) -> str:
    if number < 1000:
        return str(number)
    return f"{number / 1000:.1f}k" if number < 999_950 else f"{number / 1e6:.1f}M"


def round_amount(number: int) -> str:
    return amount(number).replace(".0", "")


def file_size(size: int) -> str:
    if size >= 999_950_000:
        return f"{size / 1e9:.1f} GB"
    return f"{size} B" if size < 1000 else f"{amount(size)[:-1]} {amount(size)[-1]}B"


def counted(number: int, noun: str) -> str:
    return locales.worded(locales.counted(number, noun))


def qualified(figure: str, usage: "Usage") -> str:
    """A tilde marks an estimate, and a plus a lower bound."""
    return f"~{figure}" if usage.estimated else f"{figure}+" if usage.unmetered_calls else figure


def tokens(usage: "Usage") -> str:
    """The token count in a few cells. Empty when unknown."""
    return "" if usage.tokens is None else qualified(amount(usage.tokens), usage)


def cached_share(usage: "Usage") -> str:
    """The share of the input that was cached. Empty when unknown."""
    known = usage.cached_tokens is not None and usage.input_tokens
    return f"{(usage.cached_tokens or 0) / known:.0%}" if known else ""


def spending(usage: "Usage") -> str:
    used = f"{tokens(usage)} tokens" if tokens(usage) else "tokens unknown" if usage.unmetered_calls else ""
    cost = "" if usage.cost is None else "<$0.01" if 0 < usage.cost < 0.005 else f"${usage.cost:,.2f}"
    cost = f"~{cost}" if usage.estimated and cost.startswith("$") else cost
    return " · ".join(filter(None, [used, cost]))


def unheld(steps: Sequence[str], cut_off: str) -> str:
    """What the operator is told of the working steps that a pause cannot hold, and how to `cut_off` one."""
    return f"The backend of {', '.join(steps)} cannot hold, and works on until it ends. To cut it off, {cut_off}."


def unheard(steps: Sequence[str]) -> str:
    """What the operator is told of the working steps whose backend takes no message."""
    return (
        f"The backend of {', '.join(steps)} cannot listen while it works. To be heard there, stop the step and"
        " start it over."
    )
