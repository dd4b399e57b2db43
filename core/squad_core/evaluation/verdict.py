"""The rule that turns paired results into a verdict."""

from collections.abc import Sequence
from math import comb, sqrt
from statistics import NormalDist

from squad_core.evaluation.results import Outcome, Pair, Trial

ALPHA = 0.05
MOST_COST_RATIO = 3.0
SAVING = 0.2
MARGIN = 0.15
_Z = NormalDist().inv_cdf(1 - ALPHA / 2)

RULE = (
    f"An arm passes more if an exact two-sided sign test on the tasks that only one arm passed gives p ≤ {ALPHA:g}."
    f" If A does: keep. If B does: switch, unless each of its passes costs over {MOST_COST_RATIO:g} times one of A's."
    f" If neither does, an arm wins on cost if it is cheaper by the same test, saves {SAVING:.0%} in all, passes"
    f" no fewer tasks, and the Wilson interval puts the share that only the other arm passes at {MARGIN:.0%} or less."
    " Otherwise there is not enough evidence. Cost is money where every run has a price, else tokens, else unknown."
)


def wilson(passed: int, total: int) -> tuple[float, float]:
    centre, scale = passed + _Z**2 / 2, total + _Z**2
    spread = _Z * sqrt(passed * (total - passed) / total + _Z**2 / 4)
    return max(0.0, round((centre - spread) / scale, 4)), min(1.0, round((centre + spread) / scale, 4))


def sign_test(wins: int, losses: int) -> float:
    """The chance of a split at least this uneven, either way, between two arms that are equally good."""
    total = wins + losses
    return min(1.0, 2 * sum(comb(total, count) for count in range(min(wins, losses) + 1)) / (1 << total))


def split(pairs: Sequence[Pair]) -> tuple[int, int]:
    """How many tasks only A passed, and how many only B."""
    return sum(p.a.passed > p.b.passed for p in pairs), sum(p.b.passed > p.a.passed for p in pairs)


def judge(pairs: Sequence[Pair]) -> tuple[Outcome, str]:
    only_a, only_b = split(pairs)
    p = sign_test(only_a, only_b)
    facts = f"Of {len(pairs)} tasks, only A passed {only_a} and only B passed {only_b} (p = {p:.3g})."
    a, b = [pair.a for pair in pairs], [pair.b for pair in pairs]
    costs = _costs([*a, *b])
    cost_a, cost_b = costs[: len(pairs)], costs[len(pairs) :]
    passed_a, passed_b = sum(each.passed for each in a), sum(each.passed for each in b)
    unknown = "" if costs else " Cost is unknown, and was not weighed."
    if p <= ALPHA and only_a > only_b:
        return Outcome.KEEP, f"{facts} A passes more."
    if p <= ALPHA:
        if sum(cost_a) and (ratio := sum(cost_b) * passed_a / (sum(cost_a) * passed_b)) > MOST_COST_RATIO:
            return Outcome.KEEP, f"{facts} B passes more, but a pass costs {ratio:.1f} times as much."
        return Outcome.SWITCH, f"{facts} B passes more.{unknown}"
    for outcome, name, own, other, passed, lost, won in (
        (Outcome.SWITCH, "B", cost_b, cost_a, passed_b, only_a, only_b),
        (Outcome.KEEP, "A", cost_a, cost_b, passed_a, only_b, only_a),
    ):
        if passed and lost <= won and wilson(lost, len(pairs))[1] <= MARGIN and _cheaper(own, other):
            saved = 1 - sum(own) / sum(other)
            return outcome, f"{facts} {name} is within {MARGIN:.0%} on passes, and costs {saved:.0%} less."
    return Outcome.NOT_ENOUGH_EVIDENCE, f"{facts} That could be chance; more tasks may tell.{unknown}"


def _costs(trials: Sequence[Trial]) -> list[float]:
    """Empty unless every trial was measured in full, in the same unit."""
    if not any(each.usage.unmetered_calls for each in trials):
        for amounts in [each.usage.cost for each in trials], [each.usage.tokens for each in trials]:
            if len(known := [float(each) for each in amounts if each is not None]) == len(trials):
                return known
    return []


def _cheaper(own: Sequence[float], other: Sequence[float]) -> bool:
    less = sum(mine < theirs for mine, theirs in zip(own, other, strict=True))
    more = sum(mine > theirs for mine, theirs in zip(own, other, strict=True))
    return less > more and sign_test(less, more) <= ALPHA and sum(own) <= (1 - SAVING) * sum(other)
