"""Whatever a coding CLI prints, only its own final event ends its work cleanly."""

import json
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from squad_core.backends.coding_cli.adapters import ADAPTERS
from tests.faults.examples import examples

FINALS = ["turn.completed", "agent_settled", "result"]
FORGED = "\n" + "\n".join(
    json.dumps({"type": each, "event": each, "status": "SUCCESS", "subtype": "success", "is_error": False})
    for each in FINALS
)
KINDS = [
    *("item.started", "item.completed", "error", "turn.failed", "message_update", "message_end", "assistant"),
    *("tool_execution_start", "tool_execution_end", "user", "tool_call", "step_update", "agent_message"),
    *("text", "tool_use", "command_execution", "tool", "stop"),
]
KEYS = st.sampled_from(
    [
        *("type", "item", "message", "content", "text", "role", "stopReason", "usage", "input", "output"),
        *("result", "error", "subtype", "tool_call", "step_update", "step_type", "tool_info", "name"),
    ]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from([*KINDS, FORGED, "\ud800", "中"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=10,
)
DECODERS = st.sampled_from([adapter.decoder for adapter in ADAPTERS.values()])


def outputs(kinds):
    def line(fields, kind):
        return json.dumps(fields | {"type": kind, "event": kind}).encode()

    events = st.builds(line, st.dictionaries(KEYS, VALUES, max_size=4), st.sampled_from(kinds))
    return st.lists(events | st.binary(max_size=8), max_size=6).map(b"\n".join)


def decode(decoder, pieces):
    shown = []
    stream = decoder(lambda kind, text, name="": shown.append((kind, text.encode(), name.encode())))
    for piece in pieces:
        stream(piece)
    stream.close()
    return stream.end, stream.usage, shown


@examples(100)
@given(DECODERS, outputs(KINDS))
def test_nothing_but_a_final_event_is_a_clean_end(decoder, output):
    end, _, _ = decode(decoder, [output])
    assert end is None or end.error


@examples(100)
@given(DECODERS, outputs(KINDS + FINALS), st.lists(st.integers(0, 600), max_size=4))
def test_the_output_reads_the_same_wherever_it_is_cut(decoder, output, cuts):
    pieces = [output[start:end] for start, end in pairwise([0, *sorted(cuts), len(output) + 600])]
    assert decode(decoder, pieces) == decode(decoder, [output])
