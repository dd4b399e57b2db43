"""What every mock shares: the script's items, the record of requests, routing and keys."""

import hashlib
import itertools
import json
from dataclasses import dataclass, field
from enum import Enum, auto
from urllib.parse import urlsplit

from tests.model_server import ModelServer, _Handler, plain


@dataclass
class Turn:
    text: str = ""
    calls: list = field(default_factory=list)
    """Each is (name, arguments), the arguments as a dict or as raw text."""
    reasoning: str = "Let me work out the next step."
    input_tokens: int = 100
    """Includes the cached ones."""
    output_tokens: int = 20
    """Includes the reasoning."""
    cached_tokens: int = 0
    reasoning_tokens: int = 0
    ending: str = "stop"
    """Or "length", "refusal", or "cut": the body ends cleanly half way, with no terminal event."""
    pace: float = 0
    """Seconds between the pieces of the text."""
    pieces: int = 2

    def __post_init__(self):
        assert self.ending in ("stop", "length", "refusal", "cut"), self.ending

    def paced(self, event):
        """The text as events, each made from a piece by `event`, with the pauses between them."""
        for at, piece in enumerate(split(self.text, self.pieces)):
            if at and self.pace:
                yield self.pace
            yield event(piece)


class Trouble(Enum):
    RATE_LIMIT = auto()
    OVERLOADED = auto()
    OVERLOADED_MID_STREAM = auto()
    NO_CREDIT = auto()
    OVERFLOW = auto()


HALF_AN_ANSWER = Turn("Half an answer, and then", ending="cut")
"""What is streamed before an error in mid-stream."""


@dataclass
class Asked:
    path: str
    headers: dict
    """With the names in lower case."""
    body: dict
    text: str = ""
    """The text of all messages, with the system prompt and the tool results, and without reasoning."""
    results: list = field(default_factory=list)
    tools: list = field(default_factory=list)
    images: int = 0


class Refused(Exception):
    def __init__(self, response):
        self.response = response


def split(text, count=2):
    cuts = [len(text) * at // count for at in range(count + 1)]
    return [text[start:end] for start, end in itertools.pairwise(cuts) if end > start]


def as_json(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def parts(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def text_of(content):
    return "\n".join(each["text"] for each in parts(content) if "text" in each)


def named(kind, **fields):
    """An event with a name, as Responses and Messages send them."""
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"


def cut_short(events, marker):
    """The events up to the middle of those that hold `marker`, which are the answer's own pieces."""
    marked = [at for at, each in enumerate(events) if marker(each)]
    return events[: marked[(len(marked) - 1) // 2] + 1] if marked else events[:1]


class Mock(ModelServer):
    """A provider. Subclasses give the data below, and `read`, `check`, `answer`, `trouble` and `error`."""

    prefix = "/v1"
    other_prefixes = ()
    endpoint: str
    model: str
    wrong_key: tuple
    """The arguments of `error`, as are `no_model` and the values of `troubles`."""
    no_model: tuple
    troubles: dict

    def __init__(self, script=()):
        super().__init__(script, models=[self.model])
        self.RequestHandlerClass = _StrictHandler
        self.kind = type(self).__name__.lower()
        self.url = f"http://127.0.0.1:{self.server_port}{self.prefix}"
        self.key = f"sk-{self.kind}-0123456789abcdefghij"
        self.environment = {"AGENT_SQUAD_LLM_BASE_URL": self.url, "AGENT_SQUAD_LLM_MODEL": self.model}
        self.refused = []
        self.ignored = []
        self._serial = itertools.count(1)

    def new_id(self, prefix):
        return f"{prefix}{self.server_port:05}{next(self._serial):06}"

    def sign(self, *values):
        """Opaque state. It depends on the kind alone, so a conversation can go on at a second server."""
        return hashlib.sha256(json.dumps([self.kind, *values], sort_keys=True).encode()).hexdigest()

    def refuse(self, *error, **more):
        raise Refused(self.error(*error, **more))

    def authorized(self, headers):
        return headers.get("authorization") == f"Bearer {self.key}"

    def admit(self, headers):
        if not self.authorized(headers):
            status, message, *rest = self.wrong_key
            given = headers.get("authorization", "").removeprefix("Bearer ")
            self.refuse(status, message.format(start=given[:8], end=given[-4:]), *rest)

    def listing(self):
        models = [{"id": each, "object": "model", "owned_by": self.kind} for each in self.models]
        return plain({"object": "list", "data": models})

    def elsewhere(self, method, asked):
        """Answers a path that is neither the endpoint nor the listing."""
        self.refuse(404, "Not Found")

    def knows(self, model):
        return model in self.models

    def trouble(self, trouble, asked):
        return self.error(*self.troubles[trouble])

    def respond(self, method, path, headers, raw):
        try:
            try:
                return self._route(method, Asked(path, headers, json.loads(raw) if raw else {}))
            except (ValueError, LookupError, TypeError, AttributeError) as problem:
                self.refuse(400, f"The request is malformed: {problem!r}")
        except Refused as refusal:
            self.refused.append(f"{method} {path}: {refusal.response.status} {refusal.response.body}")
            return refusal.response

    def _route(self, method, asked):
        path = urlsplit(asked.path).path
        prefixes = (self.prefix, *self.other_prefixes)
        if method == "GET" and path in [f"{each}/models" for each in prefixes]:
            return self.list_models(asked)
        if method != "POST" or path not in [each + self.endpoint for each in prefixes]:
            return self.elsewhere(method, asked)
        self.requests.append(asked)
        self.admit(asked.headers)
        if not self.knows(model := asked.body["model"]):
            status, message, *rest = self.no_model
            self.refuse(status, message.format(model=model), *rest)
        self.read(asked)
        self.check(asked)
        try:
            item = self.script(asked) if callable(self.script) else self.script.pop(0)
            if isinstance(item, Trouble):
                return self.trouble(item, asked)
            return self.answer(Turn(item) if isinstance(item, str) else item, asked)
        except Exception as problem:
            self.unexpected.append(f"{problem!r} for {asked.text[-300:]!r}")
            return self.error(400, "The script has no reply to this call")

    def list_models(self, asked):
        self.admit(asked.headers)
        return self.listing()


class _StrictHandler(_Handler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        self._send(self.server.respond(self.command, self.path, headers, raw))

    do_GET = do_POST
