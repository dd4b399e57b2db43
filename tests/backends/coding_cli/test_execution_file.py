import json
from pathlib import Path

import pytest

from squad_core.backends.coding_cli.agent_execution_md import ExecutionContract, contract_in
from squad_core.model.errors import InvalidInput
from tests.backends.coding_cli.yard import candidate, contract

EXAMPLES = Path(__file__).parents[3] / "examples/agent-execution"
GOOD = contract(candidate("pi", "模型"))


def test_the_published_schema_is_the_one_that_is_checked():
    published = json.loads((EXAMPLES / "agent-execution.schema.json").read_text())
    assert published == {"$schema": published["$schema"], **ExecutionContract.model_json_schema()}


def test_the_template_has_every_role():
    assert all(contract_in((EXAMPLES / "AGENT-EXECUTION.md").read_bytes(), "F").by_role.values())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_the_file_reads_the_same_however_it_was_saved(encoding):
    saved = GOOD.replace("```toml", "``` TOML ").replace("\n", "\r\n").encode(encoding)
    assert contract_in(saved, "F") == contract_in(GOOD.encode(), "F")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GOOD.replace('"never"', '"always"'), "line 4: fallback_to_host: should be 'never'"),
        (GOOD.replace('fallback_to_host = "never"', ""), "line 3: fallback_to_host: this field is required"),
        (
            contract(candidate("pi", "a"), candidate("/bin/sh", "b")),
            "line 11: roles.implementation.1.adapter",
        ),
        (GOOD.replace("model", "modle"), "line 7: .* Did you mean 'model'"),
        (GOOD.replace('"pi"', "“pi”"), "not valid TOML: .*line 6"),
        (contract(candidate("pi", "a", 'verify = "make"')), "line 8: .* before the first"),
        (contract(candidate("pi", "a", table="[roles.test]")), r"line 5: .*\[\[roles.test\]\]"),
        (contract('exempt = [\n"a",\n"",\n]', candidate("pi", "a")), "line 5: exempt.1"),
        (contract("exempt = ["), "not valid TOML: .*line 5"),
        (GOOD + GOOD, "line 13: a second toml block"),
        ("Only prose", "no toml block"),
    ],
)
def test_a_bad_file_is_refused_with_its_line_and_cause(text, message):
    with pytest.raises(InvalidInput, match=message):
        contract_in(text.encode(), "F")
