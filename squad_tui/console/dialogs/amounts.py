"""Budgets as people type them: 200k tokens, $2.50, 30m."""

import re
from typing import NamedTuple

from squad_core.locales import phrase
from squad_core.model.errors import InvalidInput

_NUMBER = re.compile(r"\$?\s*((?:[0-9]{1,3}(?:,[0-9]{3}){1,4}|[0-9]{1,15})(?:\.[0-9]+)?|\.[0-9]+)\s*([a-z]*)")
THOUSANDS = {"": 1, "k": 1000, "m": 1_000_000}


class Amount(NamedTuple):
    """How one kind of budget is typed and shown."""

    option: str
    label: str
    example: str
    units: dict[str, int]
    whole: bool = False
    takes_zero: bool = False

    def read(self, typed: str) -> float:
        found = _NUMBER.fullmatch(typed.strip().lower())
        if self.takes_zero and found and found[2] in self.units and not float(found[1].replace(",", "")):
            return 0
        value = float(found[1].replace(",", "")) * self.units.get(found[2], 0) if found else 0
        value = round(value) if self.whole else value
        if not value:
            raise InvalidInput(
                phrase(
                    "Give the {label} as 0 or an amount such as {example}."
                    if self.takes_zero
                    else "Give the {label} as an amount above zero, such as {example}.",
                    label=self.label,
                    example=self.example,
                )
            )
        return value


# A deadline needs its unit: "30" is as likely minutes as seconds.
BUDGETS = (
    Amount("max_tokens", phrase("tokens"), "200k", THOUSANDS, whole=True, takes_zero=True),
    Amount("max_cost", phrase("cost"), "$2.50", {"": 1}, takes_zero=True),
    Amount("deadline_s", phrase("deadline"), "30m", {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}),
)
