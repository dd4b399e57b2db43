"""For each kind of gate, a run that reaches it by its real trigger, and a decision that lets it finish."""

from tests.runs import blueprint, leaves, run, scripted, step

WORKER = scripted("worker")
PLANS = {
    "confirmation": blueprint([step("draft"), step("publish", requires_approval=True)]),
    "gap": blueprint(
        [step("draft"), step("ask", "analyst")],
        WORKER,
        scripted(
            "analyst",
            leaves(
                "unsure", gaps=[{"question": "Which regions count?", "blocking": True, "fallback": "All"}]
            ),
            "sure",
        ),
    ),
    "adjustment": blueprint(
        [step("draft"), step("publish")],
        WORKER,
        scripted(
            "judge",
            leaves(adjustment={"add": [step("verify")], "reason": "The figures are unchecked."}),
            "fine",
        ),
        options={"evaluator_role": "judge"},
    ),
    "permission": blueprint(
        [step("draft"), step("query", "engineer")],
        WORKER,
        scripted("engineer", bash_permission="ask", command=["sqlite3", "sales.db", "select 1"]),
    ),
    "quality_review": blueprint([step("draft"), step("final", checks=[{"contains": "Sources"}])]),
}
DECISIONS = {
    "clarification": {"choice": "minimal"},
    "confirmation": {"choice": "approve"},
    "gap": {"answer": "Europe"},
    "adjustment": {"choice": "approve"},
    "permission": {"choice": "once"},
    "quality_review": {"choice": "approve"},
}


async def reach(squad, kind, **options):
    if kind == "clarification":
        return await squad.wait(await squad.start("Do the job", backend="stub", **options))
    return await run(squad, PLANS[kind], **options)


async def asking_to_run(squad, command="pytest -q", goal="Do the job", **options):
    worker = scripted("worker", bash_permission="ask", command=command.split())
    return await run(squad, blueprint([step("test", title="Run the tests")], worker), goal, **options)
