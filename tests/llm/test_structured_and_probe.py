import pytest

from squad_core.llm.client import Model
from squad_core.llm.errors import BadReply
from squad_core.llm.messages import User
from squad_core.llm.probe import list_models, probe
from squad_core.llm.structured import structured
from squad_core.model.contract import Contract
from squad_core.model.errors import InvalidInput
from tests.model_server import ModelServer, calls, error


class Count(Contract):
    n: int


def count(server, **more):
    return structured(Model([server.settings().choose()]), [User.of("Count")], Count, **more)


async def test_a_schema_is_sent_and_reasoning_decides_nothing():
    with ModelServer(['<think>{"n": 1}</think>```json\n{"n": 2}\n```']) as server:
        assert await count(server) == Count(n=2)
    assert server.requests[0].body["response_format"]["json_schema"]["schema"]["required"] == ["n"]


async def test_a_server_without_schemas_is_asked_in_words():
    with ModelServer([error(400), '{"n": 2}']) as server:
        assert await count(server) == Count(n=2)
    assert "response_format" not in server.requests[1].body
    assert '"required": ["n"]' in server.requests[1].text


async def test_an_invalid_reply_is_retried_once_with_the_error():
    def odd(value):
        raise InvalidInput(f"{value.n} is odd.")

    with ModelServer(['{"n": "x"}', '{"n": 1}']) as server, pytest.raises(BadReply, match="1 is odd"):
        await count(server, check=odd)
    assert "valid integer" in server.requests[1].messages[-1]["content"]


async def test_models_are_listed():
    with ModelServer(models=["b", "a"]) as server:
        assert await list_models(server.settings().choose()) == ["a", "b"]


@pytest.mark.parametrize(("reply", "able"), [(calls(("ping", {"word": "ready"})), True), ("ready", False)])
async def test_the_probe_tells_whether_a_model_calls_tools(reply, able):
    with ModelServer([reply, "pong"]) as server:
        assert (await probe(server.settings().choose())).calls_tools is able
