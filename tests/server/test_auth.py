"""Tokens, addresses and the limits on a body."""

import asyncio
import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from squad_core import extras
from squad_core.model.errors import InvalidInput, Refused
from squad_core.server.auth import AccessTokens, Nesting
from squad_core.server.serving import bind
from tests.gate_runs import PLANS
from tests.server.servers import bearer, served


def test_servers_that_start_together_share_two_private_tokens(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        [tokens] = set(pool.map(AccessTokens.load, [tmp_path] * 8))
    assert {each.name: each.stat().st_mode & 0o777 for each in tmp_path.iterdir()} == {
        "token": 0o600,
        "agent-token": 0o600,
    }
    assert tokens.operator.value.decode() not in repr(tokens)


def test_a_token_comes_from_its_variable_or_a_file_as_an_editor_saves_it(tmp_path, monkeypatch):
    monkeypatch.setenv("AGENT_SQUAD_TOKEN", "from-the-variable")
    (tmp_path / "agent-token").write_bytes(b"\xef\xbb\xbffrom-the-file\r\n")
    tokens = AccessTokens.load(tmp_path)
    given = [
        "Bearer from-the-variable",
        "bearer from-the-file",
        "Basic from-the-file",
        "Bearer ",
        "Bearer 令牌",
    ]
    assert list(map(tokens.holder, given)) == ["human", "agent", None, None, None]
    assert not (tmp_path / "token").exists()


@pytest.mark.parametrize(("text", "complaint"), [("", "one word"), ("shared-by-both", "same token")])
def test_a_token_that_would_let_anyone_in_is_refused(tmp_path, monkeypatch, text, complaint):
    monkeypatch.setenv("AGENT_SQUAD_AGENT_TOKEN", "shared-by-both")
    (tmp_path / "token").write_text(text)
    with pytest.raises(InvalidInput, match=complaint):
        AccessTokens.load(tmp_path)


def test_a_port_alone_means_loopback():
    with bind(":0") as listener:
        host, port = listener.getsockname()
        assert host == "127.0.0.1"
        assert listener.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
        with pytest.raises(Refused, match="--addr"):
            bind(str(port))
    for address in ("", "localhost", ":70000", "::1:80"):
        with pytest.raises(InvalidInput):
            bind(address)


async def test_every_route_refuses_strangers_and_all_but_mail_and_board_refuse_agents(site):
    run = (await site.start(PLANS["confirmation"]))["id"]
    lines = site.squad.history(run).state.seq
    paths = (await site.stranger.get("/openapi.json")).json()["paths"]
    assert len(paths) > 20
    for template, methods in paths.items():
        path = template.format(id=run, key="job")
        for method in methods if template != "/v1/health" else ():
            assert (await site.stranger.request(method, path)).status_code == 401
            assert (await site.http.request(method, path, headers=bearer("wrong"))).status_code == 401
            answer = await site.agent.request(method, path, json={"choice": "approve", "actor": "human"})
            assert (answer.status_code == 403) != bool(re.search("/mail|/board", path)), path
    assert (await site.stranger.post("/a2a")).status_code == 401
    assert site.squad.history(run).state.seq == lines


@pytest.mark.parametrize(
    ("header", "start", "status"),
    [
        (f"Content-Length: {11 << 20}", b"", 413),
        ("Transfer-Encoding: chunked", b"%x\r\n" % (12 << 20) + b" " * ((10 << 20) + 1), 413),
        ("Content-Length: 5000", b"[" * 101, 400),
    ],
    ids=["declared", "chunked", "deep"],
)
async def test_a_body_past_a_limit_is_refused_before_its_end_is_sent(site, header, start, status):
    reader, writer = await asyncio.open_connection("127.0.0.1", site.http.base_url.port)
    head = f"POST /v1/runs HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {site.token}\r\n{header}\r\n\r\n"
    writer.write(head.encode() + start)
    assert int((await asyncio.wait_for(reader.readline(), 30)).split()[1]) == status
    writer.close()


def depth(value):
    inner = value.values() if isinstance(value, dict) else value
    return 1 + max(map(depth, inner), default=0) if isinstance(value, dict | list) else 0


TEXT = st.text('\\"[]{}文', max_size=6)


@given(st.recursive(TEXT, lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner)), st.integers(1, 7))
def test_depth_is_the_same_wherever_the_pieces_are_cut(value, size):
    data, nesting = json.dumps(value).encode(), Nesting()
    assert max(nesting.deepest_in(data[at : at + size]) for at in range(0, len(data), size)) == depth(value)


async def test_without_its_extra_a2a_is_off_and_the_rest_works(data, monkeypatch):
    monkeypatch.setitem(extras.EXTRAS, "a2a", "not_installed")
    async with served(data) as site:
        card = await site.stranger.get("/.well-known/agent-card.json")
        assert (card.status_code, (await site.get("/v1/health"))["a2a"]) == (404, False)
        assert "A2A is off" in card.json()["error"]
