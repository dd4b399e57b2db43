"""The Responses API, at OpenAI and at Azure."""

import itertools
import json
import re
from dataclasses import replace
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
from tests.providers.schemas import openai_faults

_FIELDS = """access_programs background background_options context_management conversation image include input
instructions max_output_tokens max_tool_calls metadata model moderation parallel_tool_calls previous_response_id prompt
prompt_cache_key prompt_cache_options prompt_cache_retention reasoning safety_identifier service_tier storage_routing
store stream stream_options temperature text tool_choice tools top_logprobs top_p truncation user"""
_ITEM_FIELDS = {
    "message": "type id role content status phase",
    "reasoning": "type id summary content encrypted_content status",
    "function_call": "type id call_id name arguments status caller namespace async",
    "function_call_output": "type id call_id output status caller name namespace",
    "item_reference": "type id",
}
_EFFORTS = ("low", "medium", "high", "xhigh", "max")


def _items(body):
    given = body["input"]
    return [{"role": "user", "content": given}] if isinstance(given, str) else given


class OpenAI(Mock):
    """From openai/types/responses in OpenAI's SDK, pydantic_ai/profiles/openai.py for what this model takes, and the
    errors that its users quote. Nothing is ever stored here, so no id can be looked up."""

    endpoint = "/responses"
    model = "gpt-6.1-sol"
    wrong_key = (401, "Incorrect API key provided: {start}********{end}.", None, "invalid_api_key")
    no_model = (
        404,
        "The model `{model}` does not exist or you do not have access to it.",
        None,
        "model_not_found",
    )
    troubles: ClassVar = {
        Trouble.RATE_LIMIT: (
            429,
            f"Rate limit reached for {model} in organization org-1 on tokens per min (TPM): Limit 500000, "
            "Used 499000, Requested 9000. Please try again in 1s.",
            None,
            "rate_limit_exceeded",
            "tokens",
            {"retry-after-ms": "1000", "retry-after": "1"},
        ),
        Trouble.OVERLOADED: (
            503,
            "Our servers are currently overloaded. Please try again later.",
            None,
            "server_is_overloaded",
            "service_unavailable_error",
        ),
        Trouble.NO_CREDIT: (
            429,
            "You have no credits remaining.",
            None,
            "credit_balance_exhausted",
            "insufficient_quota",
        ),
        Trouble.OVERFLOW: (
            400,
            "Your input exceeds the context window of this model. Please adjust your input and try again.",
            "input",
            "context_length_exceeded",
        ),
    }

    def error(self, status, message, param=None, code=None, kind="invalid_request_error", headers=None):
        return plain(
            {"error": {"message": message, "type": kind, "param": param, "code": code}}, status, headers
        )

    def elsewhere(self, method, asked):
        if (method, asked.path) != ("POST", f"{self.prefix}/chat/completions"):
            self.refuse(404, f"Invalid URL ({method} {asked.path})")
        self.requests.append(asked)
        self.admit(asked.headers)
        if asked.body.get("tools"):
            self.refuse(
                400,
                f"Function tools with reasoning_effort are not supported for {self.model} in "
                "/v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to "
                "'none'.",
                "reasoning_effort",
            )
        self.refuse(
            400, "This mock answers only on /responses. The real one takes this request, as it has no tools."
        )

    def read(self, asked):
        items = _items(asked.body)
        contents = [
            each.get("content") or each.get("output") for each in items if each.get("type") != "reasoning"
        ]
        asked.text = "\n".join(filter(None, map(text_of, [asked.body.get("instructions"), *contents])))
        asked.results = [
            text_of(each["output"]) for each in items if each.get("type") == "function_call_output"
        ]
        asked.tools = [each["name"] for each in asked.body.get("tools") or () if "name" in each]
        asked.images = sum(part["type"] == "input_image" for each in contents for part in parts(each))

    def check(self, asked):
        body = asked.body
        self._only(body, _FIELDS)
        self._only(body.get("stream_options") or {}, "include_obfuscation", "stream_options.")
        for name in ("temperature", "top_p"):
            if body.get(name) not in (None, 1):
                self.refuse(400, f"Unsupported parameter: '{name}' is not supported with this model.", name)
        if (effort := (body.get("reasoning") or {}).get("effort")) not in (None, *_EFFORTS):
            self.refuse(
                400,
                f"Unsupported value: '{effort}' is not supported with the '{self.model}' model. Supported "
                f"values are: {', '.join(map(repr, _EFFORTS))}.",
                "reasoning.effort",
                "unsupported_value",
            )
        if (most := body.get("max_output_tokens")) is not None and most < 16:
            self.refuse(
                400,
                "Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16, but got "
                f"{most} instead.",
                "max_output_tokens",
                "integer_below_min_value",
            )
        if previous := body.get("previous_response_id"):
            self.refuse(
                400,
                f"Previous response with id '{previous}' not found.",
                "previous_response_id",
                "previous_response_not_found",
            )
        if body.get("store") is not False:
            self.ignored.append("store is not false, so the provider keeps the conversation")
        self._check_tools(body.get("tools") or [])
        self._check_format((body.get("text") or {}).get("format") or {}, _items(body))
        for at, item in enumerate(_items(body)):
            self._check_item(item, f"input[{at}]")
        self._match_results(_items(body))

    def _only(self, given, allowed, where=""):
        for name in sorted(given.keys() - allowed.split()):
            self.refuse(400, f"Unknown parameter: '{where}{name}'.", where + name, "unknown_parameter")

    def _require(self, given, name, where):
        if given.get(name) is None:
            self.refuse(
                400,
                f"Missing required parameter: '{where}.{name}'.",
                f"{where}.{name}",
                "missing_required_parameter",
            )

    def _check_name(self, given, where):
        self._require(given, "name", where)
        if not re.fullmatch(r"[a-zA-Z0-9_-]+", given["name"]):
            self.refuse(
                400,
                f"Invalid '{where}.name': string does not match pattern. Expected a string that matches the "
                "pattern '^[a-zA-Z0-9_-]+$'.",
                f"{where}.name",
                "invalid_value",
            )

    def _check_tools(self, tools):
        if len(tools) > 128:
            self.refuse(
                400,
                "Invalid 'tools': array too long. Expected an array with maximum length 128, but got an "
                f"array with length {len(tools)} instead.",
                "tools",
                "array_above_max_length",
            )
        for at, tool in enumerate(tools):
            self._check_name(tool, f"tools[{at}]")
            for fault in (
                openai_faults(tool["parameters"], tool.get("strict")) if tool.get("parameters") else ()
            ):
                self.refuse(
                    400,
                    f"Invalid schema for function '{tool['name']}': {fault}",
                    f"tools[{at}].parameters",
                    "invalid_function_parameters",
                )

    def _check_format(self, wanted, items):
        if wanted.get("type") == "json_schema":
            self._check_name(wanted, "text.format")
            for fault in openai_faults(wanted["schema"], wanted.get("strict")):
                self.refuse(
                    400,
                    f"Invalid schema for response_format '{wanted['name']}': {fault}",
                    "text.format.schema",
                    "invalid_json_schema",
                )
        if wanted.get("type") == "json_object" and not any(
            "json" in text_of(each.get("content")).lower() for each in items
        ):
            self.refuse(
                400,
                "Response input messages must contain the word 'json' in some form to use 'text.format' of "
                "type 'json_object'.",
                "input",
            )

    def _check_item(self, item, where):
        kind = item.get("type", "message")
        if kind not in _ITEM_FIELDS:
            self.refuse(400, f"Invalid value: '{kind}'.", where, "invalid_value")
        self._only(item, _ITEM_FIELDS[kind], f"{where}.")
        start = {"message": "msg", "reasoning": "rs", "function_call": "fc"}.get(kind, "")
        if not (item.get("id") or start).startswith(start):
            self.refuse(
                400,
                f"Invalid '{where}.id': '{item['id']}'. Expected an ID that begins with '{start}'.",
                f"{where}.id",
                "invalid_value",
            )
        if kind == "item_reference" or (kind == "reasoning" and not item.get("encrypted_content")):
            self.refuse(
                404,
                f"Item with id '{item['id']}' not found. Items are not persisted when `store` is set to "
                "false. Try again with `store` set to true, or remove this item from your input.",
                "input",
            )
        if kind == "reasoning":
            self._require(item, "summary", where)
            if item["encrypted_content"] != self.sign(item.get("id")):
                self.refuse(
                    400,
                    f"The encrypted content for item {item.get('id')} could not be verified.",
                    None,
                    "invalid_encrypted_content",
                )
        if kind == "function_call":
            self._check_name(item, where)
        if kind == "message":
            self._require(item, "content", where)
            if item["role"] not in ("system", "developer", "user", "assistant"):
                self.refuse(400, f"Invalid value: '{item['role']}'.", where, "invalid_value")
            allowed = (
                ("output_text", "refusal")
                if item["role"] == "assistant"
                else ("input_text", "input_image", "input_file")
            )
            for part in () if isinstance(item["content"], str) else item["content"]:
                if part["type"] not in allowed:
                    self.refuse(
                        400,
                        f"Invalid value: '{part['type']}'. Supported values are: "
                        f"{', '.join(map(repr, allowed))}.",
                        f"{where}.content",
                        "invalid_value",
                    )

    def _match_results(self, items):
        calls, results = (
            {each["call_id"] for each in items if each.get("type") == kind}
            for kind in ("function_call", "function_call_output")
        )
        for call in sorted(results - calls):
            self.refuse(400, f"No tool call found for function call output with call_id {call}.", "input")
        for call in sorted(calls - results):
            self.refuse(400, f"No tool output found for function call {call}.", "input")

    def answer(self, turn, asked):
        events, final = self._events(turn, asked.body)
        return Response(_numbered(events)) if asked.body.get("stream") else plain(final)

    def trouble(self, trouble, asked):
        """An overflow comes as the others do when nothing is streamed, and otherwise as an event after a 200."""
        midway = trouble is Trouble.OVERLOADED_MID_STREAM
        reply = super().trouble(Trouble.OVERLOADED if midway else trouble, asked)
        if not asked.body.get("stream") or not (midway or trouble is Trouble.OVERFLOW):
            return reply
        events, final = self._events(HALF_AN_ANSWER, asked.body)
        error = json.loads(reply.body)["error"]
        failed = final | {
            "status": "failed",
            "output": [],
            "usage": None,
            "error": {"code": error["code"], "message": error["message"]},
        }
        ending = [("error", {"error": error}), ("response.failed", {"response": failed})]
        return Response(_numbered((events if midway else events[:2]) + ending))

    def _events(self, turn, body):
        """The stream as (name, fields) and pauses, and the response that it adds up to."""
        begun = {
            "id": self.new_id("resp_"),
            "object": "response",
            "created_at": 1_790_000_000,
            "model": body["model"],
            "status": "in_progress",
            "output": [],
            "error": None,
            "incomplete_details": None,
            "usage": None,
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": body.get("tools") or [],
        }
        makers = [self._reasoning(turn, body)] if turn.reasoning else []
        if turn.text or turn.ending == "refusal" or not turn.calls:
            makers.append(self._message(turn))
        makers += [self._call(name, as_json(given)) for name, given in turn.calls]
        events = [("response.created", {"response": begun}), ("response.in_progress", {"response": begun})]
        for at, (item, blank, inner) in enumerate(makers):
            place = {"output_index": at, "item_id": item["id"]}
            events.append(("response.output_item.added", {"output_index": at, "item": item | blank}))
            events += [
                (f"response.{each[0]}", each[1] | place) if isinstance(each, tuple) else each
                for each in inner
            ]
            events.append(("response.output_item.done", {"output_index": at, "item": item}))
        usage = {
            "input_tokens": turn.input_tokens,
            "input_tokens_details": {"cached_tokens": turn.cached_tokens, "cache_write_tokens": 0},
            "output_tokens": turn.output_tokens,
            "output_tokens_details": {"reasoning_tokens": turn.reasoning_tokens},
            "total_tokens": turn.input_tokens + turn.output_tokens,
        }
        final = begun | {"status": "completed", "output": [each[0] for each in makers], "usage": usage}
        if turn.ending == "length":
            final |= {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
        if turn.ending == "cut":
            pieces = ("response.output_text.delta", "response.function_call_arguments.delta")
            return cut_short(events, lambda each: isinstance(each, tuple) and each[0] in pieces), final
        return [*events, (f"response.{final['status']}", {"response": final})], final

    def _reasoning(self, turn, body):
        """As the next two: the finished item, what differs when it is first announced, and the events between."""
        item = {"type": "reasoning", "id": self.new_id("rs_"), "summary": []}
        item["encrypted_content"] = self.sign(item["id"])
        events = []
        if (body.get("reasoning") or {}).get("summary"):
            part, at = {"type": "summary_text", "text": turn.reasoning}, {"summary_index": 0}
            item["summary"] = [part]
            events = [
                ("reasoning_summary_part.added", at | {"part": part | {"text": ""}}),
                *(("reasoning_summary_text.delta", at | {"delta": each}) for each in split(turn.reasoning)),
                ("reasoning_summary_text.done", at | {"text": turn.reasoning}),
                ("reasoning_summary_part.done", at | {"part": part}),
            ]
        # The SDK warns that the encrypted content may be incomplete until the item is done.
        return item, {"summary": [], "encrypted_content": item["encrypted_content"][:16]}, events

    def _message(self, turn):
        if turn.ending == "refusal":
            turn = replace(turn, text=turn.text or "I can't help with that.")
            kind, name, at, part = "refusal", "refusal", {"content_index": 0}, {}
        else:
            kind, name, at, part = (
                "output_text",
                "text",
                {"content_index": 0, "logprobs": []},
                {"annotations": []},
            )
        part |= {"type": kind, name: turn.text}
        item = {
            "type": "message",
            "id": self.new_id("msg_"),
            "role": "assistant",
            "status": "completed",
            "content": [part],
        }
        item["phase"] = "commentary" if turn.calls else "final_answer"
        events = [
            ("content_part.added", at | {"part": part | {name: ""}}),
            *turn.paced(lambda piece: (f"{kind}.delta", at | {"delta": piece})),
            (f"{kind}.done", at | {name: turn.text}),
            ("content_part.done", at | {"part": part}),
        ]
        return item, {"status": "in_progress", "content": []}, events

    def _call(self, name, arguments):
        item = {
            "type": "function_call",
            "id": self.new_id("fc_"),
            "call_id": self.new_id("call_"),
            "name": name,
            "arguments": arguments,
            "status": "completed",
        }
        events = [("function_call_arguments.delta", {"delta": each}) for each in split(arguments)]
        events.append(("function_call_arguments.done", {"name": name, "arguments": arguments}))
        return item, {"status": "in_progress", "arguments": ""}, events


def _numbered(events):
    numbers = itertools.count()
    return [
        named(each[0], sequence_number=next(numbers), **each[1]) if isinstance(each, tuple) else each
        for each in events
    ]


class Azure(OpenAI):
    """Azure's v1 API, as pydantic_ai/providers/azure.py and the errors that its users quote have it. `model` names a
    deployment, and the key goes in `api-key` or as a bearer token. It bills afterwards, so running out of credit has
    no error of its own, and OpenAI's stands in."""

    prefix = "/openai/v1"
    wrong_key = (
        401,
        "Access denied due to invalid subscription key or wrong API endpoint. Make sure to provide a valid "
        "key for an active subscription and use a correct regional API endpoint for your resource.",
        None,
        "401",
    )
    no_model = (404, "The API deployment for this resource does not exist.", None, "DeploymentNotFound")
    troubles: ClassVar = OpenAI.troubles | {
        Trouble.RATE_LIMIT: (
            429,
            f"Your requests to {OpenAI.model} have exceeded the token rate limit for your current pricing "
            "tier. Please retry after 1 second.",
            None,
            "RateLimitReached",
            None,
            {"retry-after-ms": "1000", "retry-after": "1"},
        ),
    }

    def authorized(self, headers):
        return headers.get("api-key") == self.key or super().authorized(headers)

    def error(self, status, message, param=None, code=None, kind="invalid_request_error", headers=None):
        if code in ("401", "404", "DeploymentNotFound", "RateLimitReached"):
            return plain({"error": {"code": code, "message": message}}, status, headers)
        return super().error(status, message, param, code, kind, headers)

    def elsewhere(self, method, asked):
        if asked.path != f"{self.prefix}/chat/completions":
            self.refuse(404, "Resource not found", None, "404")
        return super().elsewhere(method, asked)
