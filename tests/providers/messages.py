"""Anthropic's Messages API."""

import re
from typing import ClassVar

from tests.model_server import Response, plain
from tests.providers.base import (
    HALF_AN_ANSWER,
    Mock,
    Trouble,
    as_json,
    cut_short,
    named,
    parts,
    split,
    text_of,
)
from tests.providers.schemas import anthropic_faults

_FIELDS = """max_tokens messages model cache_control container diagnostics inference_geo metadata output_config
service_tier speed stop_sequences stream system thinking tool_choice tools temperature top_p top_k"""
_TOOL_FIELDS = (
    "type name description input_schema cache_control strict defer_loading eager_input_streaming "
    "input_examples allowed_callers"
)
_BLOCKS = ("text", "image", "document", "thinking", "redacted_thinking", "tool_use", "tool_result")
_BINDING_BETA = "thinking-binding-controls-2026-08-01"


def _blocks(message, kind):
    return [each for each in parts(message["content"]) if each["type"] == kind]


def _all_blocks(body):
    outer = [
        *parts(body.get("system") or None),
        *(block for each in body["messages"] for block in parts(each["content"])),
    ]
    for block in outer:
        yield block
        yield from parts(block.get("content") or None)


def _cache_marks(body):
    return sum(bool(each.get("cache_control")) for each in (body, *body.get("tools", ()), *_all_blocks(body)))


def _essence(content):
    """Blocks without what may change under a signature: cache marks, and earlier thinking."""
    return [
        {
            name: _essence(value) if name == "content" else value
            for name, value in each.items()
            if name != "cache_control"
        }
        for each in parts(content)
        if each.get("type") != "thinking"
    ]


class Anthropic(Mock):
    """From anthropic/types in Anthropic's SDK, pydantic_ai/profiles/anthropic.py and pydantic_ai/models/anthropic for
    what this model takes, and the errors that its users quote.

    The model always thinks, and shows an empty block unless `thinking.display` is "summarized". A block's signature
    covers its text and all that came before it: the system prompt, the tools and the earlier messages.
    With `cache_control`, half of the input that was not read from the cache is written to it.
    """

    endpoint = "/messages"
    model = "claude-sonnet-5-6"
    wrong_key = (401, "invalid x-api-key", "authentication_error")
    no_model = (404, "model: {model}", "not_found_error")
    troubles: ClassVar = {
        Trouble.RATE_LIMIT: (
            429,
            "This request would exceed the rate limit for your organization of 30,000 input tokens per "
            "minute. Reduce the prompt length or the maximum tokens requested, or try again later.",
            "rate_limit_error",
            {"retry-after": "1"},
        ),
        Trouble.OVERLOADED: (529, "Overloaded", "overloaded_error"),
        Trouble.NO_CREDIT: (
            400,
            "Your credit balance is too low to access the Anthropic API. Please go to Plans & Billing to "
            "upgrade or purchase credits.",
        ),
        Trouble.OVERFLOW: (400, "prompt is too long: 1100000 tokens > 1000000 maximum"),
    }

    def __init__(self, script=()):
        super().__init__(script)
        self._thought_before = set()

    def error(self, status, message, kind="invalid_request_error", headers=None):
        return plain(
            {"type": "error", "error": {"type": kind, "message": message}, "request_id": self.new_id("req_")},
            status,
            headers,
        )

    def invalid(self, message):
        self.refuse(400, message)

    def authorized(self, headers):
        return headers["x-api-key"] == self.key if "x-api-key" in headers else super().authorized(headers)

    def admit(self, headers):
        super().admit(headers)
        if "anthropic-version" not in headers:
            self.invalid("anthropic-version: header is required")

    def elsewhere(self, method, asked):
        self.refuse(404, "Not found", "not_found_error")

    def listing(self):
        facts = {
            "type": "model",
            "created_at": "2026-01-01T00:00:00Z",
            "lifecycle": "active",
            "max_input_tokens": 1_000_000,
            "max_tokens": 128_000,
        }
        models = [{"id": each, "display_name": each} | facts for each in self.models]
        return plain(
            {"data": models, "has_more": False, "first_id": self.models[0], "last_id": self.models[-1]}
        )

    def read(self, asked):
        blocks = list(_all_blocks(asked.body))
        asked.text = text_of(blocks)
        asked.results = [text_of(each.get("content")) for each in blocks if each["type"] == "tool_result"]
        asked.tools = [each["name"] for each in asked.body.get("tools", ())]
        asked.images = sum(each["type"] == "image" for each in blocks)

    def check(self, asked):
        body = asked.body
        self._only(body, _FIELDS)
        self._check_settings(body, asked.headers)
        self._check_tools(body)
        if not body["messages"]:
            self.invalid("messages: at least one message is required")
        for at, message in enumerate(body["messages"]):
            self._check_message(message, at)
            self._check_thinking(body, at)
        for block in _all_blocks(body):
            if block["type"] == "text" and not block["text"].strip():
                self.invalid(
                    "messages: text content blocks must "
                    + ("contain non-whitespace text" if block["text"] else "be non-empty")
                )
        if body["messages"][-1]["role"] == "assistant":
            self.invalid(
                "This model does not support assistant message prefill. The conversation must end with a "
                "user message."
            )
        if (marks := _cache_marks(body)) > 4:
            self.invalid(f"A maximum of 4 blocks with cache_control may be provided. Found {marks}.")
        self._match_results(body["messages"])

    def _only(self, given, allowed, where=""):
        for name in sorted(given.keys() - allowed.split()):
            self.invalid(f"{where}{name}: Extra inputs are not permitted")

    def _check_settings(self, body, headers):
        if "max_tokens" not in body:
            self.invalid("max_tokens: Field required")
        if body["max_tokens"] > 128_000:
            self.invalid(
                f"max_tokens: {body['max_tokens']} > 128000, which is the maximum allowed number of output "
                f"tokens for {self.model}"
            )
        for name in ("temperature", "top_p", "top_k"):
            if body.get(name, 1) != 1:
                self.invalid(f"`{name}` is deprecated for this model.")
        thinking = body.get("thinking", {"type": "adaptive"})
        if thinking["type"] != "adaptive":
            self.invalid(
                f'"thinking.type.{thinking["type"]}" is not supported for this model. '
                'Use "thinking.type.adaptive" and "output_config.effort" to control thinking behavior.'
            )
        binding = " block_binding" if _BINDING_BETA in headers.get("anthropic-beta", "") else ""
        self._only(thinking, "type display" + binding, "thinking.adaptive.")
        output = body.get("output_config", {})
        if output.get("effort") not in (None, "low", "medium", "high", "xhigh", "max"):
            self.invalid("output_config.effort: Input should be 'low', 'medium', 'high', 'xhigh' or 'max'")
        for fault in anthropic_faults((output.get("format") or {}).get("schema")):
            self.invalid(f"output_config.format.schema: {fault}")

    def _check_tools(self, body):
        tools = body.get("tools", ())
        if body.get("tool_choice", {}).get("type") in ("any", "tool"):
            self.invalid('tool_choice: type "tool" and "any" are not supported for this model.')
        if len({each["name"] for each in tools}) < len(tools):
            self.invalid("tools: Tool names must be unique.")
        for at, tool in enumerate(tools):
            where, schema = f"tools.{at}.custom", tool["input_schema"]
            self._only(tool, _TOOL_FIELDS, f"{where}.")
            if not re.fullmatch(r"[a-zA-Z0-9_-]{1,128}", tool["name"]):
                self.invalid(f"{where}.name: String should match pattern '^[a-zA-Z0-9_-]{{1,128}}$'")
            if schema.get("type") != "object":
                self.invalid(f"{where}.input_schema.type: Input should be 'object'")
            if schema.keys() & {"oneOf", "allOf", "anyOf"}:
                self.invalid(
                    f"{where}.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top "
                    "level"
                )
            for fault in anthropic_faults(schema) if tool.get("strict") else ():
                self.invalid(f"{where}: {fault}")

    def _check_message(self, message, at):
        self._only(message, "role content", f"messages.{at}.")
        if message["role"] not in (("user", "assistant", "system") if at else ("user", "assistant")):
            self.invalid(f'messages: Unexpected role "{message["role"]}".')
        if not message["content"]:
            self.invalid(
                f"messages.{at}: all messages must have non-empty content except for the optional final "
                "assistant message"
            )
        for index, block in enumerate(parts(message["content"])):
            where = f"messages.{at}.content.{index}"
            if block["type"] not in _BLOCKS:
                self.invalid(
                    f"{where}: Input tag '{block['type']}' found using 'type' does not match any of the "
                    "expected tags"
                )
            if block["type"] == "tool_use" and not re.fullmatch(r"[a-zA-Z0-9_-]+", block["id"]):
                self.invalid(f"{where}.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'")
            if block["type"] == "tool_use" and not isinstance(block["input"], dict):
                self.invalid(f"{where}.tool_use.input: Input should be a valid dictionary")
            if block["type"] == "tool_result" and block.get("is_error") and not block.get("content"):
                self.invalid(f"{where}.tool_result: content cannot be empty if `is_error` is true")

    def _binding(self, body, at):
        before = [(each["role"], _essence(each["content"])) for each in body["messages"][:at]]
        return self.sign(_essence(body.get("system")), _essence(body.get("tools")), before)

    def _check_thinking(self, body, at):
        message = body["messages"][at]
        lenient = (
            body.get("thinking", {}).get("block_binding", {}).get("prefix_mismatch_behavior") == "drop_block"
        )
        for block in _blocks(message, "thinking"):
            fault = (
                f"messages.{at}.content.{message['content'].index(block)}: Invalid `signature` in "
                "`thinking` block"
            )
            if block["signature"][:64] != self.sign(block["thinking"]):
                self.invalid(fault)
            if block["signature"][64:] != self._binding(body, at) and not lenient:
                self.invalid(
                    f"{fault}. The block is bound to a different conversation. Remove the block, or set "
                    '`thinking.block_binding.prefix_mismatch_behavior` to "drop_block".'
                )
        if not _blocks(message, "thinking") and any(
            each["id"] in self._thought_before for each in _blocks(message, "tool_use")
        ):
            self.ignored.append(f"messages.{at} lost its thinking block")

    def _match_results(self, messages):
        """Neighbouring messages of one role count as one, and its results must lead it."""
        waiting = set()
        for at, message in enumerate(messages):
            for block in parts(message["content"]):
                if block["type"] == "tool_result":
                    if block["tool_use_id"] not in waiting:
                        self.invalid(
                            f"messages.{at}: unexpected `tool_use_id` found in `tool_result` blocks: "
                            f"{block['tool_use_id']}. Each `tool_result` block must have a corresponding "
                            "`tool_use` block in the previous message."
                        )
                    waiting.remove(block["tool_use_id"])
                elif waiting and (message["role"] != "assistant" or messages[at - 1]["role"] != "assistant"):
                    self._unanswered(waiting)
            waiting |= {each["id"] for each in _blocks(message, "tool_use")}
        if waiting:
            self._unanswered(waiting)

    def _unanswered(self, ids):
        self.invalid(
            "`tool_use` ids were found without `tool_result` blocks immediately after: "
            f"{', '.join(sorted(ids))}. Each `tool_use` block must have a corresponding `tool_result` block "
            "in the next message."
        )

    def trouble(self, trouble, asked):
        if trouble is not Trouble.OVERLOADED_MID_STREAM:
            return super().trouble(trouble, asked)
        if not asked.body.get("stream"):
            return super().trouble(Trouble.OVERLOADED, asked)
        error = named("error", error={"type": "overloaded_error", "message": "Overloaded"})
        return Response([*self.answer(HALF_AN_ANSWER, asked).events, error])

    def answer(self, turn, asked):
        body = asked.body
        blocks = list(self._content(turn, body))
        reason = {"length": "max_tokens", "refusal": "refusal"}.get(
            turn.ending, "tool_use" if turn.calls else "end_turn"
        )
        read = turn.cached_tokens if _cache_marks(body) else 0
        written = (turn.input_tokens - read) // 2 if _cache_marks(body) else 0
        given = {
            "input_tokens": turn.input_tokens - read - written,
            "cache_creation_input_tokens": written,
            "cache_read_input_tokens": read,
        }
        usage = given | {
            "output_tokens": turn.output_tokens,
            "output_tokens_details": {"thinking_tokens": turn.reasoning_tokens},
        }
        message = {
            "id": self.new_id("msg_"),
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "content": [],
            "stop_reason": None,
            "stop_sequence": None,
            "usage": given | {"output_tokens": 1},
        }
        if not body.get("stream"):
            return plain(
                message | {"content": [each[0] for each in blocks], "stop_reason": reason, "usage": usage}
            )
        events = [named("message_start", message=message), named("ping")]
        for at, (block, blank, deltas) in enumerate(blocks):
            events.append(named("content_block_start", index=at, content_block=block | blank))
            events += [
                named("content_block_delta", index=at, delta=each) if isinstance(each, dict) else each
                for each in deltas
            ]
            events.append(named("content_block_stop", index=at))
        if turn.ending == "cut":
            return Response(cut_short(events, lambda each: re.search('"(text|input_json)_delta"', str(each))))
        ending = named("message_delta", delta={"stop_reason": reason, "stop_sequence": None}, usage=usage)
        return Response([*events, ending, named("message_stop")])

    def _content(self, turn, body):
        """For each block: the finished block, what differs at its start, and its deltas."""
        if turn.reasoning:
            shown = turn.reasoning if body.get("thinking", {}).get("display") == "summarized" else ""
            signature = self.sign(shown) + self._binding(body, len(body["messages"]))
            deltas = [{"type": "thinking_delta", "thinking": each} for each in split(shown)]
            deltas.append({"type": "signature_delta", "signature": signature})
            yield (
                {"type": "thinking", "thinking": shown, "signature": signature},
                {"thinking": "", "signature": ""},
                deltas,
            )
        if turn.text:
            yield (
                {"type": "text", "text": turn.text},
                {"text": ""},
                turn.paced(lambda piece: {"type": "text_delta", "text": piece}),
            )
        for name, given in turn.calls:
            block = {"type": "tool_use", "id": self.new_id("toolu_"), "name": name, "input": given}
            if turn.reasoning:
                self._thought_before.add(block["id"])
            pieces = ["", *(split(as_json(given)) if given else ())]
            yield (
                block,
                {"input": {}},
                [{"type": "input_json_delta", "partial_json": each} for each in pieces],
            )
