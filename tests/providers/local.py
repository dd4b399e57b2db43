"""Servers that people run themselves. Neither has credit or a rate limit: those troubles are what a gateway in
front of one sends."""

import json
import re
from dataclasses import replace
from typing import ClassVar

from tests.model_server import plain
from tests.providers.base import Refused, Trouble, parts, split, text_of
from tests.providers.chat import Chat, calls_of, functions


class _Local(Chat):
    unasked = unanswered = None

    def trouble(self, trouble, asked):
        if trouble is Trouble.RATE_LIMIT:
            return replace(self.error(429, "Too many requests"), headers={"Retry-After": "1"})
        if trouble is Trouble.NO_CREDIT:
            return self.error(402, "Payment required")
        return super().trouble(trouble, asked)


class Ollama(_Local):
    """From ollama/ollama: openai/openai.go, middleware/openai.go, server/prompt.go, server/routes.go, api/types.go.

    `dropped` gathers the messages that did not fit. The script sees what the model would: `Asked.text`, `results`
    and `images` leave them out, and `body` is as it was sent.
    """

    model = "qwen3:8b"
    context = 4096
    reasoning_field = "reasoning"
    state = frozenset({"reasoning"})
    unread = ("max_completion_tokens", "tool_choice", "options", "num_ctx")
    roles = None
    no_model = (404, "model '{model}' not found")
    refusal = "stop"
    whole_calls = True
    troubles: ClassVar = {
        Trouble.OVERLOADED: (503, "server busy, please try again.  maximum pending requests exceeded"),
        Trouble.OVERFLOW: (
            400,
            "the prompt is longer than the context length currently available to the model; shorten the "
            "prompt, adjust the context length in settings, or use a model with a longer context length",
        ),
    }

    fingerprint = "fp_ollama"

    def __init__(self, script=()):
        super().__init__(script)
        self.key = ""
        self.dropped = []
        self.loaded = set()

    def authorized(self, headers):
        return True

    def error(self, status, message):
        kind = {400: "invalid_request_error", 404: "not_found_error"}.get(status, "api_error")
        return super().error(status, message, kind)

    def elsewhere(self, method, asked):
        match method, asked.path:
            case "GET", "/api/version":
                return plain({"version": "0.32.0"})
            case "GET", "/api/tags":
                return plain({"models": [{"name": each, "model": each} for each in self.models]})
            case "GET", "/api/ps":
                running = [
                    {"name": each, "model": each, "context_length": self.context} for each in self.loaded
                ]
                return plain({"models": running})
            case "POST", "/api/show":
                self._native_model(asked)
                # The length that the model was trained for, which is not the one it is run with.
                facts = {"general.architecture": "qwen3", "qwen3.context_length": 40960}
                sampling = "temperature                    0.6\ntop_p                          0.95"
                return plain(
                    {
                        "parameters": sampling,
                        "model_info": facts,
                        "capabilities": ["completion", "tools", "thinking"],
                    }
                )
            case "POST", "/api/generate" if not asked.body.get("prompt"):
                self.loaded.add(model := self._native_model(asked))
                return plain({"model": model, "response": "", "done": True, "done_reason": "load"})
        raise Refused(plain("404 page not found", 404, {"Content-Type": "text/plain"}))

    def _native_model(self, asked):
        if not self.knows(model := asked.body.get("model") or asked.body.get("name")):
            raise Refused(plain({"error": f"model '{model}' not found"}, 404))
        return model

    def check_own(self, body, asked):
        if (effort := self._effort(body)) not in (
            None,
            "",
            "none",
            "minimal",
            "low",
            "medium",
            "high",
            "xhigh",
            "ultra",
            "max",
        ):
            self.invalid(f'invalid reasoning value: "{effort}"')
        for message in body["messages"]:
            if message.get("content") is None and message.get("tool_calls") is None:
                self.invalid("invalid message content type: <nil>")
            for part in parts(message.get("content")):
                if part["type"] not in ("text", "image_url", "input_audio"):
                    self.invalid("invalid message format")
                if part["type"] == "image_url" and not re.match(
                    r"data:(image/(jpe?g|png|webp))?;base64,", part["image_url"]["url"]
                ):
                    self.invalid("invalid image input")
            if not all(_is_object(each["function"]["arguments"]) for each in calls_of(message)):
                self.invalid("invalid tool call arguments")
        self.loaded.add(body["model"])
        self._truncate(asked)

    def _truncate(self, asked):
        """Drops from the front until the rest fits, but never a system message or the last one."""
        kept = list(asked.body["messages"])
        size = len(json.dumps(functions(asked.body))) + sum(map(_size, kept))
        for message in kept[:-1]:
            if size / 4 > self.context and message["role"] != "system":
                kept.remove(message)
                self.dropped.append(message)
                size -= _size(message)
        if size / 4 > self.context:
            self.ignored.append(f"the prompt is still {size // 4} tokens, so its start is cut off")
        seen = replace(asked, body=asked.body | {"messages": kept})
        self.read(seen)
        asked.text, asked.results, asked.images = seen.text, seen.results, seen.images

    def _effort(self, body):
        return body["reasoning"].get("effort") if body.get("reasoning") else body.get("reasoning_effort")

    def thinks(self, body):
        return self._effort(body) != "none"

    def thoughts(self, turn, calls):
        return [{"content": "", "reasoning": each} for each in split(turn.reasoning)]

    def usage(self, turn):
        return {name: value for name, value in super().usage(turn).items() if not name.endswith("_details")}

    def break_off(self, last):
        """The middleware reads the runner's error as an empty reply, and the stream ends with no `[DONE]`."""
        return [last | {"choices": [{"index": 0, "delta": {"content": ""}, "finish_reason": None}]}]


def _size(message):
    said = text_of(message.get("content")) + (message.get("reasoning") or "")
    return len((said + "".join(each["function"]["arguments"] for each in calls_of(message))).encode())


def _is_object(arguments):
    try:
        return isinstance(json.loads(arguments), dict)
    except ValueError:
        return False


class Compatible(_Local):
    """llama.cpp's server with `--api-key`, from the errors that its users quote, running the chat template of
    Mistral's Ministral 3. A template's complaint is a 500, which no retry cures. It does not count calls or
    results as turns, so a user message straight after a result is refused."""

    model = "local-model"
    unread = ()
    roles = None
    wrong_key = (401, "Invalid API Key", "authentication_error")
    refusal = "stop"
    troubles: ClassVar = {
        Trouble.OVERLOADED: (503, "Loading model", "unavailable_error"),
        Trouble.OVERFLOW: (
            400,
            "request (40000 tokens) exceeds the available context size (32768 tokens), try increasing it",
            "exceed_context_size_error",
            {"n_prompt_tokens": 40000, "n_ctx": 32768},
        ),
    }

    def error(self, status, message, kind="invalid_request_error", more=None):
        return plain({"error": {"code": status, "message": message, "type": kind} | (more or {})}, status)

    def knows(self, model):
        return True

    def check_own(self, body, asked):
        messages = body["messages"]
        speaker = "user"
        for message in messages[messages[0]["role"] in ("system", "developer") :]:
            role = message["role"]
            if message.get("content") is None and not calls_of(message):
                self.invalid("Expected 'content' or 'tool_calls'")
            if role not in ("user", "assistant", "tool"):
                self.refuse(
                    500, f"Only user, assistant and tool roles are supported, got {role}.", "server_error"
                )
            if role == "tool" or calls_of(message):
                continue
            if role != speaker:
                self.refuse(
                    500,
                    "After the optional system message, conversation roles must alternate user and "
                    "assistant roles except for tool calls and results.",
                    "server_error",
                )
            speaker = "assistant" if role == "user" else "user"

    def thinks(self, body):
        return True

    def thoughts(self, turn, calls):
        return super().thoughts(turn, calls) if turn.reasoning else []

    def usage(self, turn):
        return {
            name: value for name, value in super().usage(turn).items() if name != "completion_tokens_details"
        }
