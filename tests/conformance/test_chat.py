"""The operator's part in a group chat, and its minutes."""

import asyncio
import re
from pathlib import Path

import pytest

from squad_core import Squad
from squad_core.model.boards import closes_chat, without_close_marker
from squad_core.model.errors import InvalidInput, Refused
from tests.model_server import ModelServer
from tests.runs import blueprint, brief, folder, output, run, scripted, start, statuses, step, view
from tests.stops import check_every_stop, finish

SEATS = [step("a", "sales"), step("b", "finance"), step("c", "finance-eu")]
NAMES = {"sales": "Head of Sales", "finance": "财务负责人", "finance-eu": ""}


def transcript(done):
    return Path(done.folder, "transcript.md").read_text()


def speakers(squad, done):
    return [line.speaker for line in squad.history(done.id).state.chat if line.kind == "message"]


async def interrupted(squad, *said, first="My view.", roles=(), **options):
    """The operator speaks during the first turn."""
    speaking, spoken = asyncio.Event(), asyncio.Event()

    async def speaker(assignment):
        if assignment.step.id != "turn-1":
            return "My view."
        speaking.set()
        await spoken.wait()
        return first

    for key, name in NAMES.items():
        squad.add_role({"key": key, "name": name}, speaker)
    plan = {"key": "job", "steps": SEATS, "roles": list(roles)}
    run_id = await start(squad, plan, topology="group_chat", **options)
    await speaking.wait()
    try:
        for text in said:
            await squad.speak(run_id, text)
    finally:
        spoken.set()
    return await squad.wait(run_id)


@pytest.mark.parametrize(
    ("text", "order"),
    [
        ("Keep it cheap.", "finance finance-eu sales"),
        ("Write to ann@sales.example, or ask @acme.", "finance finance-eu sales"),
        ("@Finance-EU, why?", "finance-eu finance sales"),
        ("Why, @head of sales?", "sales finance finance-eu"),
        ("请＠finance-eu和@财务负责人说说", "finance-eu finance sales"),
        ("@finance-eu @sales Go on.", "finance-eu sales finance"),
        ("请@财务和@sales说说", "finance sales finance-eu"),
    ],
)
async def test_the_operator_is_answered_next_by_whom_they_name_and_nobody_loses_a_turn(squad, text, order):
    done = await interrupted(squad, text, max_turns=4)
    assert speakers(squad, done) == ["sales", "operator", *order.split()]
    assert ["Answer them first" in brief(done, each) for each in ("turn-2", "turn-4")] == [True, False]
    assert f"### The operator, in the chat\n\n{text}" in brief(done, "turn-4")


async def test_all_who_are_named_answer_past_a_close_the_limit_and_the_moderator(squad):
    options = {"roles": [scripted("chair", '{"next": "sales"}', '{"close": true}')], "moderator": "chair"}
    done = await interrupted(
        squad, "@finance-eu?", "@finance?", first="Done. [close]", max_turns=1, **options
    )
    assert speakers(squad, done) == ["sales", "operator", "operator", "finance-eu", "finance"]


async def test_an_answer_out_of_turn_may_not_close_the_chat_before_all_have_spoken(squad):
    done = await interrupted(squad, "@finance @sales Why?", max_turns=4)
    assert speakers(squad, done) == ["sales", "operator", "finance", "sales", "finance-eu"]
    assert ["[close]" in brief(done, f"turn-{n}") for n in (3, 4)] == [False, True]


async def test_a_message_for_nobody_is_refused_with_the_speakers(squad):
    with pytest.raises(InvalidInput, match=r"called financ\. The speakers are: sales, finance, finance-eu"):
        await interrupted(squad, "@financ why?")


async def test_a_turn_that_has_not_begun_gives_way_to_the_one_named(squad):
    async def first(assignment):
        await squad.pause(assignment.run_id)
        return "My view."

    squad.add_role({"key": "sales"}, first)
    plan = blueprint(SEATS, scripted("finance"), scripted("finance-eu"))
    paused = await run(squad, plan, topology="group_chat", max_turns=3)
    await squad.speak(paused.id, "@finance-eu why?")
    done = await finish(squad, paused.id)
    assert (done.status, speakers(squad, done)) == (
        "completed",
        ["sales", "operator", "finance-eu", "finance"],
    )


@pytest.mark.parametrize(
    ("message", "closes", "shown"),
    [
        ("Agreed. [close]\n", True, "Agreed."),
        ("Agreed.\n\n**[CLOSE]**", True, "Agreed."),
        ("同意。【close】。", True, "同意。"),
        ("[close] Wait, no.", False, "Wait, no."),
        ("Say `[close]`", False, "Say `[close]`"),
        ("Use prices[close] or [close](a.md).", False, "Use prices[close] or [close](a.md)."),
    ],
)
def test_the_marker_is_left_out_and_no_other_word(message, closes, shown):
    assert (closes_chat(message), without_close_marker(message)) == (closes, shown)


async def test_a_neutral_role_writes_the_minutes_from_all_that_was_said(data, monkeypatch):
    def reply(request):
        if "### Minute taker" in request.text:
            return "## Decisions\n\nNo discount. [close]"
        return f"Point {len(server.requests)}." + " [close]" * (len(server.requests) == 12)

    roles = [{"key": key, "name": name, "instructions": "Win the argument."} for key, name in NAMES.items()]
    with ModelServer(reply) as server:
        for variable, value in server.environment.items():
            monkeypatch.setenv(variable, value)
        async with Squad(data) as squad:
            done = await run(squad, blueprint(SEATS, *roles), topology="group_chat", max_turns=20)
            assert squad.verify(done.id).intact
    asked = server.requests[-1].text
    assert (done.status, output(done)) == ("completed", "## Decisions\n\nNo discount.")
    assert "finance (财务负责人): Point 2." in server.requests[2].text
    assert len(re.findall(r"Point \d+", asked)) == 12
    assert all(each in asked for each in ("Decisions", "Disagreements", "Open points", "## 财务负责人"))
    assert 'call that person "the convener"' in asked
    assert ("Win the argument" in asked, "[close]" in asked + transcript(done)) == (False, False)
    assert ["[close]" in each.text for each in server.requests[:3]] == [False, False, True]
    assert [each["path"] for each in view(done, "manifest.json")["deliverables"]] == [
        "output.md",
        "transcript.md",
    ]
    assert [each["text"] for each in view(done, "blackboard.json")["chat"]] == [
        f"Point {n}." for n in range(5, 13)
    ]


async def chat(squad, *minutes, said="Mine.", **options):
    roles = [scripted(key, said) for key in NAMES] + [scripted("minute-taker", *minutes)] * bool(minutes)
    return await run(squad, blueprint(SEATS, *roles), topology="group_chat", max_turns=3, **options)


async def test_with_no_model_or_no_wish_for_minutes_the_transcript_is_delivered(squad):
    for done in await chat(squad), await chat(squad, "Minutes.", minutes=False):
        assert (done.status, output(done), "minutes" in done.reason) == ("completed", transcript(done), False)


@pytest.mark.parametrize("broken", [[{"error": "boom"}], [" ", "[close]"]])
async def test_minutes_that_fail_leave_the_transcript_say_so_and_can_be_retried(squad, tmp_path, broken):
    done = await chat(squad, *broken, "Minutes.")
    assert (done.status, output(done), output(done).count("Mine.")) == ("degraded", transcript(done), 3)
    assert "No minutes were written" in done.reason
    await check_every_stop(squad, done, tmp_path)
    await squad.retry(done.id)
    done = await squad.wait(done.id)
    assert (done.status, output(done), len(statuses(done))) == ("completed", "Minutes.", 7)


async def test_a_revision_of_the_minutes_has_the_transcript(squad):
    done = await chat(squad, "Minutes.")
    revised = await squad.wait(await squad.revise(done.id, "Quote the head of sales."))
    assert (revised.status, revised.steps[0].role) == ("completed", "minute-taker")
    assert (folder(revised, "revise") / "inputs/previous/transcript.md").read_text() == transcript(done)


async def test_a_transcript_too_long_for_the_brief_is_whole_in_a_file(squad):
    done = await chat(squad, "Minutes.", said="A long speech. " * 1000)
    assert "The whole text is in `inputs/note-1.md`" in brief(done, "minutes")
    assert (folder(done, "minutes") / "inputs/note-1.md").read_text() == transcript(done).strip()


async def test_nothing_can_be_said_that_the_minutes_would_miss(squad):
    async def taker(assignment):
        with pytest.raises(Refused, match="has closed"):
            await squad.speak(assignment.run_id, "One more thing.")
        return "Minutes."

    squad.add_role({"key": "minute-taker"}, taker)
    plan = blueprint(SEATS, *map(scripted, NAMES), {"key": "minute-taker"})
    assert output(await run(squad, plan, topology="group_chat", max_turns=1)) == "Minutes."
