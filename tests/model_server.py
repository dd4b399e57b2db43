"""A scripted OpenAI-compatible server on loopback.

    with ModelServer([calls(("read_file", {"path": "TASK.md"})), "Done."]) as server:
        ...  # use server.url, server.environment or server.settings()

The script is a list of replies, or a function from a Request to a reply. A reply is text, or comes from
`says`, `calls`, `stream`, `plain` or `error`. Leaving the block fails if a call came that had no reply.
"""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from squad_core.model.providers import ProviderSettings
from squad_core.model.settings import Settings

MODEL = "test-model"
HANG = object()
"""In a stream: stay silent until the server closes."""
DROP = object()
"""In a stream: cut the connection."""


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    port: int
    """The client's port, which tells one connection from another."""

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def text(self):
        return "\n".join(each["content"] or "" for each in self.messages)

    @property
    def results(self):
        return [each["content"] for each in self.messages if each["role"] == "tool"]


@dataclass
class Response:
    events: object = None
    """Chunks (dicts), raw text, seconds to pause, a threading.Event to wait for, HANG or DROP."""
    body: str = ""
    status: int = 200
    headers: dict = field(default_factory=dict)


def delta(finish=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}


def stream(*events):
    return Response(events=[*events, "data: [DONE]\n\n"])


def _metered(usage):
    return (
        [{"choices": [], "usage": {"prompt_tokens": usage[0], "completion_tokens": usage[1]}}]
        if usage
        else []
    )


(METERED,) = _metered((10, 5))
"""A usage chunk, for a stream that is written out."""


def says(*pieces, finish="stop", usage=(10, 5)):
    return stream(*(delta(content=each) for each in pieces), delta(finish), *_metered(usage))


def call_piece(name=None, arguments=None, **fields):
    return delta(tool_calls=[{**fields, "function": {"name": name, "arguments": arguments}}])


def calls(*wanted, text="", usage=(10, 5)):
    """Each call is (name, arguments), the arguments as a dict or as raw text."""
    pieces = [
        call_piece(name, given if isinstance(given, str) else json.dumps(given), index=at, id=f"call_{at}")
        for at, (name, given) in enumerate(wanted)
    ]
    return stream(delta(content=text), *pieces, delta("tool_calls"), *_metered(usage))


def plain(body, status=200, headers=None):
    return Response(
        body=body if isinstance(body, str) else json.dumps(body), status=status, headers=headers or {}
    )


def error(status, message="It went wrong", code=None, retry_after=None):
    headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
    return plain({"error": {"message": message, "code": code}}, status, headers)


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, script=(), models=(MODEL,)):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script if callable(script) else list(script)
        self.models = models
        self.requests = []
        self.unexpected = []
        self.closing = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.environment = {"AGENT_SQUAD_LLM_BASE_URL": self.url, "AGENT_SQUAD_LLM_MODEL": MODEL}

    def settings(self, **provider):
        return Settings(
            providers={"test": ProviderSettings(**{"base_url": self.url, "model": MODEL, **provider})}
        )

    def reply_to(self, request):
        self.requests.append(request)
        try:
            reply = self.script(request) if callable(self.script) else self.script.pop(0)
        except Exception as problem:
            self.unexpected.append(f"{problem!r} for {request.messages[-1]}")
            return error(400, "The script has no reply to this call")
        return says(reply) if isinstance(reply, str) else reply

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, kind, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()
        assert kind or not self.unexpected, f"Unexpected model calls: {self.unexpected}"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        listing = plain({"data": [{"id": each} for each in self.server.models]})
        self._send(listing if self.path == "/v1/models" else error(404, "No such path"))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Request(self.path, dict(self.headers), body, self.client_address[1])
        known = self.path in ("/v1/chat/completions", "/v1/responses")
        self._send(self.server.reply_to(request) if known else error(404, "No such path"))

    def _send(self, response):
        body = response.body.encode()
        if response.events is None:
            framing = {"Content-Type": "application/json", "Content-Length": str(len(body))}
        else:
            framing = {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"}
        self.send_response(response.status)
        for name, value in (framing | response.headers).items():
            self.send_header(name, value)
        self.end_headers()
        if response.events is None:
            self.wfile.write(body)
        else:
            self._stream(response.events)

    def _stream(self, events):
        closing = self.server.closing
        for event in events:
            if event is HANG:
                closing.wait()
            if event is DROP or closing.is_set():
                self.close_connection = True
                return
            if isinstance(event, threading.Event):
                event.wait(60)
            elif isinstance(event, int | float):
                closing.wait(event)
            else:
                data = (event if isinstance(event, str) else f"data: {json.dumps(event)}\n\n").encode()
                self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        self.wfile.write(b"0\r\n\r\n")
