import json

import pytest

from tests.backends.agent.agents import begin, job
from tests.model_server import calls, error, says
from tests.runs import folder, output

MARKUP = '<tool_call>{"name": "list_files", "arguments": {}}</tool_call>'


@pytest.mark.parametrize("reply", [MARKUP, says("I will look.", finish="tool_calls"), says("")])
async def test_the_agent_is_corrected_and_the_reply_is_never_delivered(data, model, reply):
    server = model([reply, "The answer."])
    assert output(await begin(data, job({}))) == "The answer."
    assert [each["role"] for each in server.requests[1].messages] == ["system", "user", "assistant", "user"]


@pytest.mark.parametrize("reply", [MARKUP, error(400, "smol does not support tools")])
async def test_a_model_that_cannot_call_tools_is_asked_without_them_if_the_step_needs_none(
    data, model, tmp_path, reply
):
    (note := tmp_path / "note.txt").write_text("There are 14 vans.")
    server = model(lambda asked: reply if "tools" in asked.body else "14")
    assert output(await begin(data, job({}), materials=[note])) == "14"
    assert "There are 14 vans." in server.requests[-1].text and "tool" not in server.requests[-1].text


async def test_it_fails_by_name_if_the_step_needs_them(data, model, tmp_path):
    (book := tmp_path / "book.txt").write_text("There are 14 vans.\n" * 5000)
    model(lambda _: MARKUP)
    failed = await begin(data, job({}), materials=[book])
    assert failed.status == "failed" and "test-model cannot call tools" in failed.reason


async def test_an_empty_reply_after_the_output_was_written_ends_the_step(data, model):
    model([calls(("write_file", {"path": "output.md", "content": "The report."})), says("")])
    assert output(await begin(data, job({}))) == "The report."


async def test_an_object_in_a_string_and_content_as_an_object_are_converted(data, model):
    server = model(
        [
            calls(
                ("set_fields", {"fields": json.dumps({"vans": 14})}),
                ("write_file", {"path": "a.json", "content": {"名": [1]}}),
                ("write_file", json.dumps(json.dumps({"path": "b.txt", "content": "{}"}))),
            ),
            "Done.",
        ]
    )
    done = await begin(data, job({}))
    assert server.requests[1].results[0] == "Set vans."
    assert json.loads((folder(done, "a") / "a.json").read_text()) == {"名": [1]}
    assert (folder(done, "a") / "b.txt").read_text() == "{}"


@pytest.mark.parametrize("after_a_call", [says(""), error(400, code="context_length_exceeded")])
async def test_an_agent_that_gets_nowhere_after_each_call_is_stopped_early(data, model, after_a_call):
    server = model(
        lambda asked: (
            after_a_call
            if asked.messages[-1]["role"] == "tool"
            else calls(("list_files", {"path": "AGENTS.md"}))
        )
    )
    assert (await begin(data, job({}), quotas={"think": 70, "verify": 1, "reflect": 0})).status == "failed"
    assert len(server.requests) <= 12
