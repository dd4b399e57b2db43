from math import comb

import pytest

from squad_core.evaluation.reports import judge, sign_test, wilson
from squad_core.evaluation.results import Pair, Trial
from squad_core.model.usage import Usage


def pairs(both=0, only_a=0, only_b=0, neither=0, tokens=(None, None)):
    results = (
        [(True, True)] * both
        + [(True, False)] * only_a
        + [(False, True)] * only_b
        + [(False, False)] * neither
    )

    def trial(passed, spent):
        return Trial(run="r", passed=passed, usage=Usage(input_tokens=spent), seconds=1)

    return [Pair(task="t", goal="g", a=trial(a, tokens[0]), b=trial(b, tokens[1])) for a, b in results]


@pytest.mark.parametrize(
    ("results", "verdict"),
    [
        (pairs(only_b=6), "switch"),
        (pairs(only_b=5), "not enough evidence"),
        (pairs(only_a=6, tokens=(100, 1)), "keep"),
        (pairs(only_a=10, only_b=14), "not enough evidence"),
        (pairs(both=6, only_b=6, tokens=(10, 50)), "switch"),
        (pairs(both=6, only_b=6, tokens=(10, 70)), "keep"),
        (pairs(both=22, tokens=(10, 5)), "switch"),
        (pairs(both=22, tokens=(5, 10)), "keep"),
        (pairs(both=21, tokens=(10, 5)), "not enough evidence"),
        (pairs(both=22, tokens=(10, 9)), "not enough evidence"),
        (pairs(both=22, tokens=(10, None)), "not enough evidence"),
        (pairs(neither=40, tokens=(10, 5)), "not enough evidence"),
    ],
)
def test_the_verdict_follows_the_stated_rule(results, verdict):
    assert judge(results)[0] == verdict


@pytest.mark.parametrize("differing", [1, 6, 9, 25, 60])
def test_equal_arms_switch_by_chance_at_most_one_time_in_forty(differing):
    lucky = (wins for wins in range(differing + 1) if judge(pairs(0, differing - wins, wins))[0] == "switch")
    assert sum(comb(differing, wins) for wins in lucky) / 2**differing <= 0.025


def test_the_statistics_have_their_textbook_values():
    assert (wilson(8, 10), wilson(0, 10)) == ((0.4902, 0.9433), (0, 0.2775))
    assert (sign_test(9, 1), sign_test(0, 0)) == (22 / 1024, 1)
