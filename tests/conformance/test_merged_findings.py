"""A review reports each fault once, and never loses one to a merge."""

import json
import re

import pytest

from squad_core import Squad
from squad_core.topologies.review.findings import ReviewState
from tests.model_server import ModelServer
from tests.runs import blueprint, brief, output, run, scripted, step
from tests.stops import check_every_stop

INJECTION = "SQL injection through the customer's name."
FOUND = {
    "logic": [
        ("orders.py:15", "high", "The first page is skipped."),
        ("orders.py:8", "medium", "A quote breaks it."),
    ],
    "risks": [
        ("orders.py:9", "critical", INJECTION),
        ("orders.py:22", "medium", "A refund may be negative."),
    ],
    "gaps": [
        ("orders.py 第 8 行", "high", "客户名未转义就拼进了查询。"),
        ("orders.py:21", "low", "None is indexed."),
    ],
}
"""By severity: 1 injection, 2 page, 3 客户名, 4 quote, 5 refund, 6 None."""


def reply(found):
    return json.dumps([dict(zip(("location", "severity", "issue"), each, strict=True)) for each in found])


async def review(squad, found, checker, **options):
    finders = (
        scripted(key, *([reply(each)] if isinstance(each, list) else each)) for key, each in found.items()
    )
    plan = blueprint([step(key, key) for key in found], *finders, checker)
    return await run(
        squad, plan, "Review the shop", topology="review", review_verify_role="checker", **options
    )


def confirmed(done):
    return re.findall(r"^## \d+\. (.*)", output(done), re.MULTILINE)


@pytest.fixture
def on_model(data, monkeypatch, tmp_path):
    """A review whose verifier groups the findings as `groups` has it, and sees through one wrong group."""

    async def play(groups, stops=False, **options):
        def answer(request):
            if "### The findings" in request.text:
                return groups
            mixed = "negative" in request.text and "None is indexed" in request.text
            return f"I ran it.\nVERDICT: {'PARTIAL' if mixed else 'PASS'}"

        with ModelServer(answer) as server:
            for variable, value in server.environment.items():
                monkeypatch.setenv(variable, value)
            async with Squad(data) as squad:
                done = await review(squad, FOUND, {"key": "checker"}, **options)
                if stops:
                    await check_every_stop(squad, done, tmp_path)
        return done

    return play


async def test_one_fault_in_three_wordings_is_verified_and_reported_once_with_all_its_finders(on_model):
    done = await on_model('{"same": [[4, 1, "3"]]}', max_findings=4)
    assert confirmed(done) == [
        *("[critical] orders.py:8", "[high] orders.py:15", "[medium] orders.py:22", "[low] orders.py:21")
    ]
    assert (done.status, sum(each.id.startswith("verify") for each in done.steps)) == ("completed", 4)
    told = ("- Asked: Review the shop", "4 of 4", "Found by: logic, risks, gaps", "Evidence: I ran it.")
    assert [each for each in told if each not in output(done)] == []
    assert all(output(done).count(issue) == 1 for found in FOUND.values() for _, _, issue in found)
    asked = brief(done, "verify-1")
    assert ("`VERDICT: PASS`: the fault is real" in asked, "refute" in asked) == (True, False)
    assert INJECTION in asked and "客户名" in asked


async def test_two_faults_that_a_model_joined_are_parted_by_their_verifier_whenever_it_stops(on_model):
    done = await on_model('{"same": [[1, 3, 4], [5, 6]]}', stops=True, max_findings=3, max_parallel=1)
    assert (done.status, confirmed(done)[2:]) == (
        "completed",
        ["[medium] orders.py:22", "[low] orders.py:21"],
    )


@pytest.mark.parametrize(
    "groups",
    [
        '{"same": [[2, 4]]}',
        '{"same": [[1, 3], [3, 4]]}',
        '{"same": [[1, 7]]}',
        '{"same": [1, 3]}',
        "All of them.",
    ],
)
async def test_a_grouping_that_cannot_be_right_merges_nothing_and_loses_nothing(on_model, groups):
    done = await on_model(groups)
    assert (done.status, len(confirmed(done))) == ("completed", 6)


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        (("a.py:8", "The `name` is unescaped."), ("./a.py, line 8", "the name is  unescaped"), True),
        (("a.py:8-9", "客户名未转义"), ("`a.py` 第 8 行", "客户名未转义，可被注入。"), True),
        (
            ("a.py:8", "The name reaches SQL raw."),
            ("a.py#L8", "The name reaches SQL raw, so it injects."),
            True,
        ),
        (("a.py:8", "The result is not checked."), ("a.py:10", "The result is not checked."), False),
        (("a.py:8", "The result is not checked."), ("b/a.py:8", "The result is not checked."), False),
        (("a.py:8", "The name is not validated."), ("a.py:8", "The email is not validated."), False),
        (("a.py:8", "未校验金额。"), ("a.py:8", "未校验订单号。"), False),
        (("a.py:8", "It should use <."), ("a.py:8", "It should use <=."), False),
        (("a.py:8", "In refund"), ("a.py:8", "In refund, None is indexed."), False),
    ],
)
async def test_with_no_model_only_what_plainly_repeats_is_merged(squad, first, second, same):
    found = {key: [(place, "high", issue)] for key, (place, issue) in {"ann": first, "bo": second}.items()}
    done = await review(squad, found, scripted("checker", "VERDICT: PASS"))
    finders = [each.finders for each in squad.history(done.id).state.part(ReviewState).all]
    assert finders == ([["ann", "bo"]] if same else [["ann"], ["bo"]])


async def test_a_finder_that_is_retried_joins_a_verified_finding_without_a_second_verdict(squad):
    known, new = ("a.py:8", "high", INJECTION), ("a.py:8", "low", "No limit.")
    found = {"ann": [known], "bo": ({"error": "boom"}, reply([known, new]))}
    done = await review(squad, found, scripted("checker", "VERDICT: PASS"))
    await squad.retry(done.id)
    done = await squad.wait(done.id)
    assert re.findall("Found by: (.*)", output(done)) == ["ann, bo", "bo"]
    assert (done.status, len(done.steps)) == ("completed", 4)
