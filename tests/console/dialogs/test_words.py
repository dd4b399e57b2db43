"""A Chinese run's gates speak Chinese."""

import re

from squad_core.topologies.asking import ask
from squad_tui.console.dialogs.gates.gate import GateDialog
from tests.console.dialogs.test_outside_text import BAD, COMMAND, CONTEXTS
from tests.console.harness import screen_text
from tests.runs import blueprint, run, step

KEYS = {"enter", "esc", "tab", "ctrl", "PgDn"}


def in_chinese(context):
    """With no English in what the dialog is given, but for the names of its checks."""
    text = context.model_dump_json().replace(BAD.replace("\x1b", "\\u001b"), "甲")
    return context.model_validate_json(text)


async def test_no_gate_of_a_chinese_run_has_an_english_word_of_its_own(squad, seated):
    done = await run(squad, blueprint([step("only", title="调研")]), "调研市场")
    state = squad.history(done.id).state
    commands = [COMMAND.but(whole_step=True, sandboxed=False), COMMAND.but(server="乙")]
    async with seated(size=(120, 70)) as seat:
        for context in map(in_chinese, [*CONTEXTS, *commands]):
            await seat.push(GateDialog(seat.app.link, state, ask(state, "only", "问题", context).gate))
            await seat.sees("esc 稍后")
            assert set(re.findall("[A-Za-z]{2,}", screen_text(seat.app))) <= {
                *KEYS,
                "contains",
                "tokens",
                "unknown",
            }
            await seat.app.pop_screen()
