"""Believable runs of the topologies that have a pane of their own, and of the quality loop."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from squad_core.model.outcomes import Card, Done
from tests.console.crew import Crew
from tests.repositories import repository
from tests.runs import scripted, step, until


async def decide(crew, turn, action, **fields):
    await crew.finish(f"lead-{turn}", json.dumps({"action": action, **fields}), after=3, tokens=800)


async def led(squad):
    """Progress, a stall, a question, a new plan, and a member at work."""
    crew = Crew(squad, "lead", "profiler", "dba", "engineer")
    plan = [
        step("measure", "profiler", task="Find where the time goes"),
        step("index", "dba", task="Check the indexes"),
        step("fix", "engineer", task="Remove the cause"),
    ]
    await crew.start("Why does the CSV export take 40 seconds?", plan, topology="leader", leader_role="lead")
    await decide(crew, 1, "delegate", role="profiler", task="Profile an export of 50,000 orders.")
    found = "93% of the time is in 50,000 queries for the customer's name."
    await crew.finish("task-1", found, after=21, tokens=4200)
    await decide(crew, 2, "delegate", role="dba", task="Try an index on `orders.customer_id`.")
    await crew.finish("task-2", after=9, tokens=1500, error="staging refuses schema changes")
    await decide(
        crew,
        3,
        "replan",
        plan=["Fetch customers in one query", "Measure again"],
        reason="The count of queries is the cause.",
    )
    await decide(crew, 4, "delegate", role="engineer", task="Join customers in the export's query.")
    await crew.log(
        "task-3", "The loop in `export_orders` loads each order's customer by itself. I am replacing it with"
    )
    squad.clock.now += 12
    return crew


async def chatting(squad):
    """In Chinese, with a moderator and a word from the operator."""
    crew = Crew(squad, "主持人", "产品", "文案", "用研")
    seats = [step(f"seat-{n}", role, title=f"{role}席") for n, role in enumerate(["产品", "文案", "用研"])]
    await crew.start("给我们的记账应用起个名字", seats, topology="group_chat", moderator="主持人")
    said = [
        ("产品", "用户是刚工作的年轻人，名字要轻，**不能像银行**。最好两个字。"),
        ("文案", "三个候选：\n\n1. 小满：够用就好\n2. 有数：心里有数\n3. 拾光：记下每一天"),
    ]
    for turn, (role, text) in enumerate([*said, ("用研", "")], 1):
        if not text:
            await squad.speak(crew.run_id, "“拾光”已被注册，不用考虑。")
        await crew.finish(f"pick-{turn}", json.dumps({"next": role}), after=1, tokens=300)
        if text:
            await crew.finish(f"turn-{turn}", text, after=6, tokens=1100)
    await crew.log("turn-3", "访谈里十二人有九人说记账是为了“心里有数”，所以我")
    squad.clock.now += 4
    return crew


FOUND = {
    "security": [
        (
            "auth/reset.py:48",
            "A reset token still works after it is used.",
            "critical",
            "Delete it in the same transaction.",
        )
    ],
    "correctness": [
        ("auth/reset.py:31", "Expiry compares local time with UTC.", "high", "Use aware datetimes."),
        ("auth/mail.py:12", "The address is not escaped.", "medium", ""),
    ],
    "operations": [
        ("auth/views.py:77", "Requests are not rate limited.", "medium", ""),
        ("auth/views.py:90", "Failures are not logged.", "low", ""),
    ],
}


async def reviewed(squad):
    """Every verdict that there is, and one still to come."""
    crew = Crew(squad, "finder", "verifier")
    finders = [step(name, "finder", title=name.capitalize()) for name in FOUND]
    await crew.start(
        "Review the password reset patch", finders, topology="review", review_verify_role="verifier"
    )
    for name, found in FOUND.items():
        items = [
            dict(zip(("location", "issue", "severity", "suggestion"), each, strict=True)) for each in found
        ]
        await crew.finish(name, json.dumps(items), after=7, tokens=5200)
    await crew.finish("verify-1", "I reset twice with one link.\nVERDICT: PASS", after=5, tokens=1800)
    await crew.finish("verify-3", "The template escapes it.\nVERDICT: FAIL", after=2, tokens=900)
    await crew.finish("verify-4", "The proxy limits by address only.\nVERDICT: PARTIAL", after=3, tokens=1300)
    await crew.finish("verify-5", error="The model timed out.", after=4)
    await crew.log(
        "verify-2", "`created` is stored in UTC, and line 31 calls `datetime.now()`. East of Greenwich"
    )
    return crew


async def on_a_board(squad):
    crew = Crew(squad, "engineer", "writer")
    squad.add_role({"key": "lab", "backend": "external"})
    cards = [
        step("build", "engineer", title="Build the firmware"),
        step("cold", "lab", title="Cold start at −20 °C", needs=["build"]),
        step("drain", "lab", title="Battery drain overnight", needs=["build"]),
        step("notes", "writer", title="Draft the release notes"),
        step("ship", "engineer", title="Sign off the release", needs=["cold", "drain", "notes"]),
    ]
    await crew.start("Qualify firmware 2.4 for release", cards, topology="task_board")
    await crew.finish("build", after=34, tokens=3100)
    await until(lambda: squad.history(crew.run_id).state.steps["drain"].wants_worker)
    await squad.claim(crew.run_id, "rig-2", step="cold")
    await crew.log("notes", "Version 2.4 wakes twice as fast from deep sleep, and")
    squad.clock.now += 22
    return crew


async def by_mail(squad):
    crew = Crew(squad, "buyer", "counsel")
    steps = [step("terms", "counsel", title="List our terms"), step("open", "buyer", title="Read the offer")]
    await crew.start("Settle the hosting contract", steps, topology="mailbox")
    await crew.finish("terms", after=6, tokens=1400)
    ask = {"to": "counsel", "text": "Clause 9 caps their liability at one month's fees. Can we accept that?"}
    await crew.finish("open", after=11, tokens=2600, mail=[ask])
    reply = {"to": "buyer", "text": "No. Ask for twelve months, and no cap for lost data."}
    await crew.finish("mail-1", after=8, tokens=1900, mail=[reply])
    await crew.log("mail-2", "Counter-offer: liability of twelve months' fees, and")
    await squad.mail(crew.run_id, "buyer", "We must sign by Friday.")
    return crew


async def repaired(squad):
    """A critic and a check turn the first attempt back."""
    crew = Crew(squad, "writer")
    checks = [{"contains": "Upgrading"}, {"role": "critic", "min_score": 0.8}]
    verdicts = (0.4, "It names no change, and not what breaks."), (0.9, "Clear and complete.")
    squad.add_role(scripted("critic", *(json.dumps({"score": n, "feedback": why}) for n, why in verdicts)))
    await crew.start(
        "Write the release notes for 3.0", [step("notes", "writer", title="Release notes", checks=checks)]
    )
    for text in (
        "Version 3.0 has many improvements and fixes.",
        "3.0 starts twice as fast.\n\nUpgrading: rename `db_url` to `database`.",
    ):
        await crew.finish("notes", text, after=9, tokens=2400)
    await squad.wait(crew.run_id)
    return crew


async def patched(squad, before="def total(prices):\n    return sum(prices[1:])\n", card=None):
    """A step changes a project, and hands back a card."""

    async def mend(assignment):
        (assignment.project_copy / "cart.txt").write_text(before.replace("[1:]", ""))
        return Done(
            output="The first item is counted again.",
            card=card or Card(title="Cause", text="`total` skipped the first price."),
        )

    crew = Crew(squad)
    squad.add_role({"key": "engineer", "tool_profile": "write"}, mend)
    shop = TemporaryDirectory()
    project = repository(Path(shop.name, "shop"), {"cart.txt": before})
    await crew.start("Fix the cart's total", [step("fix", "engineer", title="Mend the sum")], project=project)
    await squad.wait(crew.run_id)
    shop.cleanup()
    return crew
