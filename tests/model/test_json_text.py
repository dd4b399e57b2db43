import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from squad_core.model.errors import InvalidInput
from squad_core.model.json_text import json_in, match_name, without_reasoning


@pytest.mark.parametrize(
    "text",
    [
        '{"a": 1}',
        '\ufeffSure:\r\n```JSON\r\n{"a": 1}\r\n```\r\nDone.',
        'See [1], {like this}, [a link](x), [0, 1) and a 5" disk: {"a": 1} [2] {x: y} {}',
        'An open { and [ in prose. {"a": 1}',
        '<think>{"a": 2}</think>{"a": 1}',
        'maybe {"a": "2</think>{"a": 1}',
        '{"a": 2} No, rather: {"a": 1}',
        '{"a": 2}, {"a": 1}',
        '```\n{"a": 1}\n```\nand not {"a": 2}',
        '```json\n{"a": \n```\nSorry:\n```json\n{"a": 1}\n```',
        '{"a": 2,} Sorry: {"a": 1}',
        '决定如下：{"a": 1}。',
    ],
)
def test_the_answer_is_found_among_prose(text):
    assert json_in(text, dict) == {"a": 1}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('See [1]. [{"a": 1}] It was [] before [2].\n- [ ] later', [{"a": 1}]),
        ('Like [{"a": 1}]. I found:\n```json\n[]\n```', []),
        ("Nothing: [] (see [1])", []),
        ('{"findings": [{"a": 1}], "note": "x"}', [{"a": 1}]),
        ('{"findings": []}', []),
        ('[{"a": "</think> and ``` and ]"}]', [{"a": "</think> and ``` and ]"}]),
        ('[{"a": "an open <think>"}]', [{"a": "an open <think>"}]),
    ],
)
def test_the_real_array_wins(text, expected):
    assert json_in(text, list) == expected


@pytest.mark.parametrize(
    ("text", "want", "why"),
    [
        ("No JSON here.", dict, "no JSON object"),
        ('[{"a": 1}]', dict, "no JSON object"),
        ('{"issue": "x", "tags": []}', list, "no JSON array"),
        ('{"a": {"b": 1}, "c": ', dict, "cut off"),
        ('For example {"a": 1}. Mine: {"a": 2, "b', dict, "cut off"),
        ('It was []. [{"a": []}, {"b"', list, "cut off"),
        ('{"a": {"b": 1},}', dict, "not valid JSON"),
        ("{'a': {\"b\": 1}}", dict, "not valid JSON"),
        ('{a: {"b": 1}}', dict, "not valid JSON"),
        ('{"a": 1}, "b": {"c": 2}}', dict, "unbalanced"),
        ('<think>{"a": 1}', dict, "no JSON object"),
        ('{"a":' * 101 + "1" + "}" * 101, dict, "limit of 100"),
    ],
)
def test_no_fragment_stands_in_for_an_answer(text, want, why):
    with pytest.raises(InvalidInput, match=why):
        json_in(text, want)


VALUES = st.recursive(
    st.none() | st.integers() | st.text('ab"\\[]{},: \n`'),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text('a"{', max_size=2), inner, max_size=3)
    ),
    max_leaves=6,
)


@settings(max_examples=50, derandomize=True, database=None, deadline=None)
@given(VALUES)
def test_a_value_is_read_whole_or_not_at_all(inner):
    text = json.dumps({"a": inner})
    assert json_in(f"Here [1]: {text} {{done}}", dict) == {"a": inner}
    for cut in range(len(text)):
        for want in (dict, list):
            with pytest.raises(InvalidInput):
                json_in(text[:cut], want)


@pytest.mark.parametrize(
    "piece", ["{", "[", '{"a":', '["\\', "[1]", "<think>", "</think>", '":"', "`", "{ a"]
)
def test_long_repetitive_text_is_refused(piece):
    with pytest.raises(InvalidInput):
        json_in(piece * 100_000, dict)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<think>a</think>\n\nb", "b"),
        ("a</think>b", "b"),
        ("a <THINK>x</THINK>b\n<think>cut", "a b"),
        ("Models open a <think> tag first.", "Models open a <think> tag first."),
        ("  Close `<think>` with `</think>`.\n", "  Close `<think>` with `</think>`.\n"),
    ],
)
def test_reasoning_is_dropped_and_quoted_tags_stay(text, expected):
    assert without_reasoning(text) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (" **Writer**. ", "writer"),
        ("`ＷＲＩＴＥＲ`", "writer"),
        ("「研究员」。", "研究员"),
        ("C#.", "c#"),
        ("'C++'", "c++"),
        ("QA", "QA"),
        ("Qa", None),
        ("the writer", None),
        ("…", None),
    ],
)
def test_a_name_matches_one_role_or_none(name, expected):
    assert match_name(name, ["writer", "研究员", "c", "c#", "c++", "qa", "QA"]) == expected


def test_a_reasoning_tag_in_a_key_or_an_item_is_text():
    assert json_in('{"</think>": ["a", "<think>x</think>"]}', dict) == {"</think>": ["a", "<think>x</think>"]}
