import json
from pathlib import Path

from squad_core.model.entries import Entry, StepFailed
from squad_core.model.reasons import Why, joined
from squad_core.model.tagged_json import tagged, untagged
from squad_core.model.text import Language
from tests.runs import blueprint, run, scripted, step


def test_a_reason_is_journaled_as_codes_and_is_text_everywhere_else():
    entry = StepFailed(step="a", reason=Why.TRIES_SPENT(cause=Why.TIMED_OUT(seconds=2.5), count=3))
    stored = json.loads(tagged(entry))
    cause = {"code": "timed_out", "arguments": {"seconds": 2.5}}
    assert stored["reason"] == {"code": "tries_spent", "arguments": {"cause": cause, "count": 3}}
    read = untagged(Entry, stored)
    assert read.model_dump()["reason"] == "it ran past its timeout_s of 2.5 (tried 3 times)"
    assert type(read.model_dump()["reason"]) is str
    assert read.reason.named["cause"].code == "timed_out"


def test_the_catalogue_words_a_reason_and_leaves_outside_text_alone():
    reason = joined([Why.FINDINGS_CONFIRMED(kept=1, total=2), "", "{kept} said the model"])
    assert reason == "Findings confirmed: 1 of 2. {kept} said the model"
    assert reason.said_in(Language.ZH) == "已确认的问题：1 条，共 2 条。{kept} said the model"


async def test_the_journal_of_a_failed_run_holds_no_sentence_of_the_engines(squad):
    done = await run(squad, blueprint([step("a")], scripted("worker", {"error": "No luck"})))
    assert done.reason.startswith("Step a (worker) failed: No luck. Mend the cause")
    assert "Mend the cause" not in Path(done.folder, "journal.jsonl").read_text()
