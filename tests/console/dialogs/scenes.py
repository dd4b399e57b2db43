"""Each dialog with believable content, reached on the real engine. A scene takes a console's pilot."""

from functools import partial

from squad_tui.dialogs.gate import GateDialog
from squad_tui.dialogs.prompt import Confirm, Prompt
from squad_tui.screens.connect import Connect
from squad_tui.screens.new_run import NewRun
from tests.console.harness import ready, sees
from tests.runs import blueprint, leaves, run, scripted, until

GOAL = "Pricing study: what should the Team plan cost next year?"
QUERY = """sqlite3 -header -csv sales.db "
  select region, plan, count(*) as seats, sum(total) as revenue
  from invoices where year = 2026 group by region, plan" > revenue.csv"""
REPORT = """# Team plan pricing

Raise the Team plan from $12 to $15 a seat in March, and hold existing customers at $12 for a year.

Three of four rivals charge $16 to $20. Seven of twelve customers named onboarding, not price, as their worry."""
DELEGATIONS = [
    {"action": "delegate", "role": "researcher", "task": "Collect the list prices of the four main rivals."},
    {"action": "delegate", "role": "analyst", "task": "Model revenue at $14, $15 and $18 a seat."},
    {
        "action": "escalate",
        "question": "$18 earns the most but may lose 9% of customers. Is that acceptable?",
    },
]


def study(*roles, options=None, **changes):
    """The pricing study, with some roles replaced and some steps changed."""
    steps = [
        {"id": "scope", "title": "Scope the question", "role": "analyst"},
        {"id": "prices", "title": "Competitor prices", "role": "researcher", "parallel": True},
        {"id": "sales", "title": "Query the sales data", "role": "engineer", "parallel": True},
        {"id": "table", "title": "Price table", "role": "analyst"},
        {"id": "report", "title": "Write the report", "role": "writer"},
    ]
    usual = [scripted(key) for key in ("analyst", "researcher", "engineer")] + [scripted("writer", REPORT)]
    roster = {role["key"]: role for role in [*usual, *roles]}
    steps = [each | changes.get(each["id"], {}) for each in steps]
    return blueprint(steps, *roster.values(), key="pricing", options=options or {})


GAP = {
    "question": "Which regions count? The sales data has EMEA and North America, but APAC only since June.",
    "blocking": True,
    "fallback": "Leave APAC out, and say so in the report.",
    "wait_field": "regions",
}
CHANGE = {
    "add": [
        {
            "id": "churn",
            "title": "Check churn",
            "role": "analyst",
            "task": "Compare churn in the quarters before and after the last price rise.",
        }
    ],
    "skip": ["prices"],
    "reason": "Rivals' prices are already in the materials, but nothing measures churn.",
}
PUBLISH = {"title": "Publish the prices", "task": "Put the new prices on the public page.", "high_risk": True}
PLANS = {
    "confirmation": study(report=PUBLISH),
    "gap": study(scripted("engineer", leaves(gaps=[GAP]), "Revenue by region.")),
    "adjustment": study(
        scripted("reviewer", leaves(adjustment=CHANGE), "Fine."), options={"evaluator_role": "reviewer"}
    ),
    "permission": study(scripted("engineer", bash_permission="ask", command=["sh", "-c", QUERY])),
    "quality_review": study(report={"checks": [{"contains": "## Sources"}]}),
    "budget": study(
        scripted("analyst", {"output": "Scoped.", "usage": {"input_tokens": 48_200, "output_tokens": 3_900}}),
        options={"max_tokens": 50_000},
    ),
    "escalation": blueprint(
        [],
        scripted("lead", *(leaves(delegation=each) for each in DELEGATIONS)),
        scripted("researcher", "Rivals charge $11, $16, $18 and $20 a seat."),
        scripted("analyst", "Revenue peaks at $18."),
        key="pricing",
        topology="leader",
        options={"leader_role": "lead"},
    ),
}


async def waiting_at(squad, name):
    if name == "clarification":
        return await squad.wait(await squad.start(GOAL, backend="stub"))
    return await run(squad, PLANS[name], GOAL)


async def open_gate(pilot, run_id):
    app = pilot.app
    app.gatekeeper.open(run_id)
    await until(lambda: isinstance(app.screen, GateDialog) and app.focused)
    await sees(pilot, "esc later")
    await pilot.pause()
    return app.screen


async def gate(name, pilot):
    waiting = await pilot.app.link.call(lambda squad: waiting_at(squad, name))
    await sees(pilot, "1 needs you")
    await ready(pilot)
    await open_gate(pilot, waiting.id)


async def permission(pilot):
    await gate("permission", pilot)
    await pilot.press("down")


async def new_run(pilot):
    squad = pilot.app.link.squad
    squad.add_blueprint(study() | {"name": "Pricing study", "description": "prices, sales data, a report"})
    squad.save_setting(
        ("providers", "ollama"), {"base_url": "http://localhost:11434/v1", "model": "qwen3:8b"}
    )
    await pilot.app.push_screen(NewRun(pilot.app.link))
    await sees(pilot, "qwen3:8b")
    pilot.app.screen.query_one("#blueprint").value = "pricing"
    pilot.app.screen.query_one("#max_tokens").value = "200k"
    pilot.app.focused.insert(
        "What should the Team plan cost next year?\nDeliver one page with a price table."
    )
    await pilot.pause()


async def connect(pilot):
    await pilot.app.push_screen(Connect(pilot.app.link))
    await sees(pilot, "localhost:11434", "Not tested")


async def steer(pilot):
    hint = "Steps that have yet to start will read this."
    await pilot.app.push_screen(Prompt("Steer", hint, "Leave the Enterprise plan out."))


async def confirm(pilot):
    body = "Its running steps stop. What is finished is kept, and the run can be retried."
    await pilot.app.push_screen(Confirm("Cancel this run?", body, "Cancel the run"))


SCENES = {
    **{f"gate-{name.replace('_', '-')}": partial(gate, name) for name in ["clarification", *PLANS]},
    "gate-permission": permission,
    "new-run": new_run,
    "connect": connect,
    "prompt": steer,
    "confirm": confirm,
}
