"""The whole tour, taken as its hints say. The test and the recording share it."""

from squad_core.locales import tr
from squad_tui.demo.scenario import FIX, REPORT, playable
from tests.console.harness import ready, sees


async def walk(pilot, stop):
    """Awaits `stop(name)` at each moment that is worth a look."""

    async def at(name, hint, *shown, press=()):
        await sees(pilot, tr(hint), *shown)
        await ready(pilot)
        await stop(name)
        await pilot.press(*press)

    report, fix = playable()[REPORT], playable()[FIX]
    await at("welcome", "Welcome to agent-squad", press=["enter"])
    await at("waiting", "A squad shows you its plan before it starts work.", press="a")
    await sees(pilot, tr("This is a gate: the work waits until you decide."), tr("Confirm"))
    await pilot.press("down")
    await at("gate", "This is a gate: the work waits until you decide.", press=["enter"])
    await at("working", "Agents work side by side, in several runs.", press="b")
    await at("fleet", "The fleet: each agent of every run, and what it is doing.", press=["escape"])
    await at("astray", "The writer has overlooked the rent. Tell it as it works.", press="s")
    await at("steering", "The agent reads this before its next move.", report.suggestion, press=["ctrl+s"])
    await at("written", "The report is done, and its quotes are checked.", press=["5", "enter"])
    cited = ("Open at Riverside", "建议开在滨河路"), ("3 of 3 citations found", "找到 3 条")
    await at("citation", "The engine found each quote in its source.", *cited, press="]")
    await at("next citation", "The engine found each quote in its source.", press=["escape"])
    await at("fixed", "Meanwhile, an agent fixed a bug in a copy of a project.", press="v")
    await sees(pilot, "item.price * item.count")
    await pilot.press(*["down"] * 6)
    await at("diff", "Review it as a pull request.", press="c")
    await at("comment", "The agent gets your comment with its line.", fix.suggestion, press=["ctrl+s"])
    await at("commented", "Comments go back to the agent together.", press="r")
    await at("revising", "The same agent goes on from where it stopped.", fix.suggestion, press=["ctrl+s"])
    await at("revised", "The revision is done.", press="v")
    done = "Done as asked. Your own files change only when you apply."
    await at("new diff", done, "if item.count < 1:", press=["escape"])
    await at("last", "Now with your own work")
