"""The least that counts as a CLI's final event, and which JSON in its text is the receipt."""

import json

import pytest

from squad_core.backends.coding_cli.adapters import ADAPTERS
from squad_core.backends.coding_cli.unit_of_work import receipt_in
from squad_core.model.errors import InvalidInput

DONE, BLOCKED = '{"status": "completed", "summary": "ok"}', '{"status": "blocked", "question": "Why?"}'


@pytest.mark.parametrize(
    ("adapter", "event", "clean"),
    [
        ("cursor", {"type": "result", "is_error": False}, True),
        ("cursor", {"type": "result", "subtype": "error", "is_error": False}, False),
        ("claude-code", {"type": "result", "is_error": False}, False),
        ("antigravity", {"event": "result", "status": "SUCCESS"}, True),
        ("antigravity", {"event": "result", "status": "SUCCESS", "denied_actions": ["rm"]}, False),
        ("antigravity", {"event": "result", "result": {"status": "SUCCESS", "finished_reason": "x"}}, False),
        ("codex", {"type": "turn.failed"}, False),
    ],
)
def test_a_final_event_needs_only_the_fields_that_judge_it(adapter, event, clean):
    stream = ADAPTERS[adapter].decoder(print)
    stream(json.dumps(event).encode() + b"\n")
    assert (not stream.end.error) == clean


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (f'It now reads:\n```json\n{{"status": "ok"}}\n```\n{DONE}', "completed"),
        (f'{DONE}\nIt now reads:\n```json\n{{"a": 1}}\n```', "completed"),
        (f"I hoped to end with\n```json\n{DONE}\n```\nbut: {BLOCKED}", "blocked"),
    ],
)
def test_the_last_claim_is_the_receipt_whatever_else_is_quoted(text, status):
    assert receipt_in(text).status == status


def test_an_earlier_claim_does_not_stand_in_for_one_that_is_cut_off():
    with pytest.raises(InvalidInput, match="cut off"):
        receipt_in(f"```json\n{DONE}\n```\n{BLOCKED[:-5]}")
