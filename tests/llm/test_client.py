import asyncio
import itertools
import threading
import time
from email.utils import formatdate

import pytest

from squad_core.llm import client
from squad_core.llm.client import Listener, Model
from squad_core.llm.errors import ContextOverflow, CutOff, ModelError, NoAccess, Unavailable
from squad_core.llm.messages import Assistant, ToolCall, User
from squad_core.model.usage import Usage
from tests.model_server import (
    DROP,
    HANG,
    ModelServer,
    Response,
    call_piece,
    delta,
    error,
    plain,
    says,
    stream,
)

HELLO = [User(text="Hello")]


class Caller:
    def __init__(self, server, **provider):
        self.shown, self.spent, self.waits = [], [], []
        listener = Listener(
            lambda *line: self.shown.append(line),
            lambda _, usage: self.spent.append(usage),
            self.waits.append,
        )
        self.ask = Model(server.settings(**provider).choose(), listener).ask

    def saw(self, kind):
        return "".join(text for each, text in self.shown if each == kind)


async def answer(*script, messages=HELLO, **provider):
    with ModelServer(script) as server:
        caller = Caller(server, **provider)
        return await caller.ask(messages), caller


async def test_text_streams_and_a_usage_chunk_without_choices_is_priced():
    reply, caller = await answer(says("你", "好", usage=(1000, 500)), input_price=2, output_price=10)
    assert (reply.text, caller.shown) == ("你好", [("text", "你"), ("text", "好")])
    assert caller.spent == [Usage(input_tokens=1000, output_tokens=500, cost=0.007)]


async def test_missing_usage_is_unknown_and_not_zero():
    assert (await answer(says("x", usage=None)))[1].spent == [Usage(unmetered_calls=1)]


async def test_a_plain_reply_to_a_streaming_request_is_read():
    made = [{"function": {"name": "a", "arguments": {"n": 1}}}, {"function": {"name": "a", "arguments": ""}}]
    message = {"content": "hi", "tool_calls": made}
    reply, _ = await answer(plain({"choices": [{"message": message, "finish_reason": "stop"}]}))
    assert (reply.text, [each.arguments for each in reply.calls]) == ("hi", ['{"n": 1}', ""])


@pytest.mark.parametrize("indexes", [(0, 1), (0, 0), (None, None)])
@pytest.mark.parametrize("ids", [("a", "b"), ("a", "a"), ("", ""), (None, None), ("old", "b")])
@pytest.mark.parametrize("name_repeats", [False, True])
async def test_calls_are_told_apart_whatever_their_indexes_and_ids(indexes, ids, name_repeats):
    pieces = [
        call_piece("read" if name_repeats or not part else None, part, index=index, id=given)
        for number, (index, given) in enumerate(zip(indexes, ids, strict=True))
        for part in ("", '{"n":', f"{number}}}")
    ]
    earlier = Assistant(calls=[ToolCall(id="old", name="read", arguments="")])
    reply, _ = await answer(stream(*pieces, delta("tool_calls")), messages=[*HELLO, earlier])
    assert [(each.name, each.arguments) for each in reply.calls] == [("read", '{"n":0}'), ("read", '{"n":1}')]
    assert len({each.id for each in reply.calls} - {"", "old"}) == 2


async def test_interleaved_calls_and_a_repeated_trailer_make_no_extra_call():
    pieces = [("a", "{", 0), ("b", "{", 1), (None, "}", 0), (None, "}", 1), ("b", "", 1)]
    reply, _ = await answer(stream(*(call_piece(n, a, index=i) for n, a, i in pieces), delta("stop")))
    assert [(each.name, each.arguments) for each in reply.calls] == [("a", "{}"), ("b", "{}")]


@pytest.mark.parametrize(
    "response",
    [
        stream(delta(reasoning_content="hmm"), delta("stop", content="Yes")),
        stream(delta(reasoning="hmm"), delta("stop", content="Yes")),
        says("<think>hmm</think>\n\nYes"),
        says(*"<think>hmm</think>Yes"),
        says("hmm</th", "ink>Yes"),
    ],
)
async def test_reasoning_is_shown_apart_and_stays_out_of_the_answer(response):
    reply, caller = await answer(response)
    assert (reply.text, reply.reasoning, caller.saw("reasoning")) == ("Yes", "hmm", "hmm")


@pytest.mark.parametrize(
    "text", ["Strip `</think>` first", "```\n<think>x</think>\n```", "A <think> tag", "1 <"]
)
async def test_an_answer_about_think_tags_stays_whole(text):
    assert (await answer(says(*text)))[0].text == text


@pytest.mark.parametrize("send", [False, True])
async def test_sending_reasoning_back_is_a_setting(send):
    with ModelServer(["ok"]) as server:
        await Caller(server, send_reasoning=send).ask([*HELLO, Assistant(text="a", reasoning="hmm"), *HELLO])
    assert ("reasoning_content" in server.requests[0].messages[1]) is send


async def test_a_busy_server_is_waited_out_visibly():
    inside = stream({"error": {"message": "overloaded"}})
    reply, caller = await answer(error(429, retry_after=0.01), error(503), inside, "ok")
    assert reply.text == "ok"
    assert all(each in caller.saw("status") for each in ("Waiting 0.01 s", "429", "503", "overloaded"))


async def test_the_retries_are_bounded():
    with ModelServer(lambda _: error(500)) as server, pytest.raises(Unavailable, match="500"):
        await Caller(server).ask(HELLO)
    assert len(server.requests) == client.TRIES


async def test_a_wait_until_a_date_can_be_cancelled():
    with ModelServer([error(429, retry_after=formatdate(time.time() + 100, usegmt=True))]) as server:
        caller = Caller(server)
        task = asyncio.create_task(caller.ask(HELLO))
        while not (caller.shown or task.done()):
            await asyncio.sleep(0.01)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
    assert 30 < float(caller.saw("status").split()[1]) <= 100


@pytest.mark.parametrize(
    ("response", "kind", "said"),
    [
        (error(401, "bad key hush-hush"), NoAccess, "AGENT_SQUAD_LLM_API_KEY"),
        (error(403), NoAccess, "AGENT_SQUAD_LLM_API_KEY"),
        (error(404), NoAccess, "AGENT_SQUAD_LLM_MODEL"),
        (error(429, retry_after=3600), NoAccess, "3600 s"),
        (error(400, code="context_length_exceeded"), ContextOverflow, "larger context"),
        (stream(delta(content="a"), {"error": {"message": "no", "code": 401}}), NoAccess, "API_KEY"),
        (plain("<html>"), NoAccess, "BASE_URL"),
        (stream(delta(content="half")), Unavailable, "before it was finished"),
        (stream(delta(content="half"), DROP), Unavailable, "broke"),
        (stream("data: {oops\n\n"), Unavailable, "damaged"),
        (says("half", finish="length"), CutOff, "length limit"),
        (says("half", finish="MAX_TOKENS"), CutOff, "length limit"),
        (says("half", finish="model_context_window_exceeded"), CutOff, "length limit"),
        (says("half", finish="sensitive"), ModelError, "content filter"),
        (says("half", finish="insufficient_system_resource"), Unavailable, "before it was finished"),
        (says(" "), Unavailable, "empty"),
        (says("<think>only this"), Unavailable, "empty"),
    ],
)
async def test_what_is_no_answer_fails_at_once_with_its_remedy(response, kind, said):
    with pytest.raises(ModelError, match=said) as caught:
        await answer(response, api_key="hush-hush")
    assert type(caught.value) is kind
    assert "hush" not in str(caught.value)


@pytest.mark.parametrize("events", [[HANG], [": ping\n\n", 0.01], [delta(content=""), 0.01]])
async def test_silence_and_keep_alives_time_out(events):
    with pytest.raises(Unavailable, match="idle_timeout_s"):
        await answer(Response(events=itertools.cycle(events)), idle_timeout_s=0.1)


@pytest.mark.parametrize("ending", [HANG, DROP])
async def test_a_finished_answer_survives_a_bad_ending(ending, monkeypatch):
    monkeypatch.setattr(client, "TRAILER_S", 0.05)
    assert (await answer(stream(delta("stop", content="ok"), ending)))[0].text == "ok"


async def test_a_server_that_refuses_stream_options_is_asked_without():
    def strict(request):
        return error(422, "extra field: stream_options") if "stream_options" in request.body else "ok"

    with ModelServer(strict) as server:
        assert (await Caller(server).ask(HELLO)).text == "ok"


async def test_a_dead_endpoint_names_its_url_and_the_remedy():
    server = ModelServer()
    server.server_close()
    with pytest.raises(Unavailable, match=f"{server.url}.*Start the server"):
        await Caller(server).ask(HELLO)


@pytest.mark.parametrize("provider", [{"base_url": "localhost:1/v1"}, {"api_key": "hush\nhush"}])
async def test_a_malformed_setting_is_named(provider):
    with pytest.raises(ModelError, match="Check AGENT_SQUAD_LLM"):
        await answer(**provider)


async def test_steps_share_a_connection_that_no_proxy_captures(monkeypatch):
    with ModelServer(["a", "b"]) as server, ModelServer() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        for _ in range(2):
            await Caller(server, api_key="key").ask(HELLO)
    first, second = server.requests
    assert (first.port, first.headers["Authorization"]) == (second.port, "Bearer key")


async def test_calls_past_max_concurrent_queue_off_the_clock():
    release = threading.Event()
    with ModelServer([stream(release, delta("stop", content="a")), "b"]) as server:
        first, second = Caller(server, max_concurrent=1), Caller(server, max_concurrent=1)
        both = asyncio.gather(first.ask(HELLO), second.ask(HELLO))
        while not (server.requests or both.done()):
            await asyncio.sleep(0.01)
        assert (len(server.requests), second.waits) == (1, [True])
        release.set()
        await both
    assert (first.waits, second.waits) == ([], [True, False])
