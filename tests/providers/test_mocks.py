"""The makers' own SDKs can hold a conversation with each mock, and wrong requests are refused."""

import json

import anthropic
import httpx
import openai
import pytest

from tests.providers import KINDS, Trouble, Turn, serve

RESPONSES = ("openai", "azure")
CHAT = [each for each in KINDS if each not in (*RESPONSES, "anthropic")]
SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}}
CALLS = Turn("Looking.", calls=[("read", {"path": "a"}), ("read", {"path": "b"})])
TASK = {"role": "user", "content": "Read both."}
ERRORS = (openai.APIError, anthropic.APIError)


def chat(server, history, **more):
    client = openai.OpenAI(base_url=server.url, api_key=server.key or "none", max_retries=0)
    tools = [{"type": "function", "function": {"name": "read", "parameters": SCHEMA}}]
    message, calls = {"role": "assistant", "content": ""}, []
    with client:
        for chunk in client.chat.completions.create(
            model=server.model, messages=history, tools=tools, stream=True, **more
        ):
            delta = chunk.choices[0].delta.to_dict() if chunk.choices else {}
            for piece in delta.pop("tool_calls", ()):
                if piece.get("id"):
                    calls.append(piece)
                else:
                    calls[piece["index"]]["function"]["arguments"] += piece["function"]["arguments"]
            for name, value in delta.items():
                if name != "role" and value is not None:
                    message[name] = message[name] + value if name in message else value
    history.append(message | ({"tool_calls": calls} if calls else {}))
    history += [
        {
            "role": "tool",
            "tool_call_id": each["id"],
            "content": json.loads(each["function"]["arguments"])["path"],
        }
        for each in calls
    ]
    return message["content"]


def responses(server, history, **more):
    client = openai.OpenAI(base_url=server.url, api_key=server.key, max_retries=0)
    tools = [{"type": "function", "name": "read", "parameters": SCHEMA, "strict": False}]
    with (
        client,
        client.responses.stream(
            model=server.model, input=history, tools=tools, store=False, **more
        ) as stream,
    ):
        final = next(each.response for each in stream if each.type == "response.completed")
    parsed = {"parsed_arguments": True, "content": {"__all__": {"parsed"}}}
    history += [each.model_dump(exclude_none=True, exclude=parsed) for each in final.output]
    calls = [each for each in final.output if each.type == "function_call"]
    history += [
        {
            "type": "function_call_output",
            "call_id": each.call_id,
            "output": json.loads(each.arguments)["path"],
        }
        for each in calls
    ]
    return final.output_text


def messages(server, history, **more):
    client = anthropic.Anthropic(base_url=server.url.removesuffix("/v1"), api_key=server.key, max_retries=0)
    tools = [{"name": "read", "input_schema": SCHEMA}]
    with (
        client,
        client.messages.stream(
            model=server.model, messages=history, tools=tools, max_tokens=999, **more
        ) as stream,
    ):
        final = stream.get_final_message()
    history.append(
        {"role": "assistant", "content": [each.model_dump(exclude_none=True) for each in final.content]}
    )
    calls = [each for each in final.content if each.type == "tool_use"]
    if calls:
        history.append(
            {
                "role": "user",
                "content": [
                    {"type": "tool_result", "tool_use_id": each.id, "content": each.input["path"]}
                    for each in calls
                ],
            }
        )
    return "".join(each.text for each in final.content if each.type == "text")


def ask(server, history, **more):
    protocol = chat if server.kind in CHAT else responses if server.kind in RESPONSES else messages
    return protocol(server, history, **more)


def post(server, path=None, key=None, **fields):
    headers = {"Authorization": f"Bearer {key or server.key or 'none'}", "anthropic-version": "2023-06-01"}
    task = {"input": [TASK]} if server.kind in RESPONSES else {"messages": [TASK], "max_tokens": 99}
    body = {"model": server.model, "stream": True} | task | fields
    return httpx.post(server.url + (path or server.endpoint), headers=headers, json=body, trust_env=False)


def without(value, name):
    if isinstance(value, dict):
        return {key: without(each, name) for key, each in value.items() if key != name}
    return [without(each, name) for each in value] if isinstance(value, list) else value


@pytest.mark.parametrize("kind", KINDS)
def test_a_tool_call_and_the_turn_after_it(kind):
    with serve(kind, [CALLS, "Done."]) as server:
        history = [TASK]
        assert [ask(server, history), ask(server, history)] == ["Looking.", "Done."]
    asked = server.requests[-1]
    assert (asked.results, asked.tools, asked.images) == (["a", "b"], ["read"], 0)
    assert "Read both." in asked.text
    assert server.refused == server.ignored == []


@pytest.mark.parametrize(
    ("kind", "state", "words"),
    [
        ("openai", "encrypted_content", "not persisted"),
        ("azure", "encrypted_content", "not persisted"),
        ("anthropic", "signature", "signature"),
        ("gemini", "extra_content", "thought_signature"),
        ("deepseek", "reasoning_content", "passed back"),
        ("moonshot", "reasoning_content", "is missing"),
        ("openrouter", "reasoning_details", "preserved"),
    ],
)
def test_lost_reasoning_is_refused(kind, state, words):
    with serve(kind, [CALLS]) as server:
        ask(server, history := [TASK])
        with pytest.raises(ERRORS):
            ask(server, without(history, state))
    assert words in server.refused[0]


def test_thinking_is_bound_to_what_came_before_it():
    with serve("anthropic", [CALLS]) as server:
        ask(server, history := [TASK])
        with pytest.raises(ERRORS, match="different conversation"):
            ask(server, history, system="A new prompt.")


@pytest.mark.parametrize(
    "kind", ["openai", "anthropic", "gemini", "deepseek", "moonshot", "qwen", "openrouter"]
)
def test_a_result_needs_its_call(kind):
    with serve(kind, [CALLS]) as server:
        ask(server, history := [TASK])
        with pytest.raises(ERRORS):
            ask(server, [TASK, history[-1]])
    assert len(server.refused) == 1


@pytest.mark.parametrize(
    ("kind", "fields", "status", "words"),
    [
        ("openai", {"path": "/chat/completions", "tools": [{}]}, 400, "/v1/responses"),
        ("azure", {"max_tokens": 99}, 400, "Unknown parameter"),
        ("openai", {"tools": [{"type": "function", "name": "a"}] * 129}, 400, "128"),
        ("anthropic", {"path": "/v1/messages"}, 404, "not_found_error"),
        ("anthropic", {"temperature": 0}, 400, "temperature"),
        ("gemini", {"store": False}, 400, "Unknown name"),
        ("deepseek", {"response_format": {"type": "json_schema"}}, 400, "unavailable"),
        ("moonshot", {"temperature": 0.2}, 400, "only 1"),
        ("zhipu", {"reasoning_effort": "medium"}, 400, "1214"),
        ("qwen", {"tools": []}, 400, "too short"),
        ("ollama", {"model": "absent"}, 404, "not found"),
        ("compatible", {"messages": [TASK, TASK]}, 500, "alternate"),
    ],
)
def test_a_wrong_request_is_refused(kind, fields, status, words):
    with serve(kind) as server:
        reply = post(server, **fields)
    assert reply.status_code == status
    assert words in reply.text and words in server.refused[0]


@pytest.mark.parametrize("kind", KINDS)
def test_keys_troubles_and_endings(kind):
    endings = [Turn("One two", ending=each) for each in ("length", "refusal", "cut")]
    with serve(kind, [*Trouble, *endings, CALLS]) as server:
        for trouble in Trouble:
            streamed = trouble is Trouble.OVERLOADED_MID_STREAM or (
                kind in RESPONSES and trouble is Trouble.OVERFLOW
            )
            assert (post(server).status_code == 200) == streamed
        assert ["two" in post(server).text for _ in endings] == [True, True, False]
        assert "Looking." in json.dumps(post(server, stream=False).json())
        assert not server.refused
        if server.key:
            assert post(server, key="wrong").status_code == (400 if kind == "gemini" else 401)


def test_ollama_drops_the_oldest_messages_and_lists_what_is_loaded():
    with serve("ollama", ["Done."]) as server:
        running = server.url.removesuffix("/v1") + "/api/ps"
        assert httpx.get(running, trust_env=False).json() == {"models": []}
        ask(
            server, [{"role": "system", "content": "Rules."}, TASK, {"role": "user", "content": "x" * 16_400}]
        )
        assert httpx.get(running, trust_env=False).json()["models"][0]["context_length"] == 4096
    assert server.dropped == [TASK]
    assert server.requests[0].text.startswith("Rules.\nxxx")


def test_a_script_that_ran_out_fails():
    with pytest.raises(AssertionError, match="Unexpected"), serve("qwen") as server:
        post(server)
