"""OpenRouter, in front of a Gemini model, which is the strictest about `reasoning_details`."""

import json
from typing import ClassVar

from tests.model_server import plain
from tests.providers.base import Trouble, split
from tests.providers.chat import Chat, calls_of, finishing, this_turn
from tests.providers.gemini import Gemini, missing_signature

_FORMAT = "google-gemini-v1"


class OpenRouter(Chat):
    """From the errors that its users quote. The shapes of its chunks are recalled from its docs."""

    prefix = "/api/v1"
    model = "google/gemini-3.8-flash"
    cost = 0.00123
    """The charge for every reply, in dollars."""
    state = frozenset({"reasoning", "reasoning_content", "reasoning_details"})
    unread = ()
    roles = Gemini.roles
    wrong_key = (401, "User not found.")
    no_model = (400, "{model} is not a valid model ID")
    tool_name, wrong_name = Gemini.tool_name, Gemini.wrong_name
    unasked, unanswered = Gemini.unasked, Gemini.unanswered
    keep_alive = ": OPENROUTER PROCESSING\n\n"
    usage_unasked = True
    troubles: ClassVar = {
        Trouble.RATE_LIMIT: (
            429,
            "Provider returned error",
            f"{model} is temporarily rate-limited upstream. Please retry shortly.",
        ),
        Trouble.OVERLOADED: (
            503,
            "Provider returned error",
            "The model is overloaded. Please try again later.",
        ),
        Trouble.NO_CREDIT: (
            402,
            "Insufficient credits. Add more using https://openrouter.ai/settings/credits",
        ),
        Trouble.OVERFLOW: (
            400,
            "This endpoint's maximum context length is 1048576 tokens. However, you requested about "
            "1100000 tokens (1100000 of text input). Please reduce the length of either one.",
        ),
    }

    def error(self, status, message, raw=None):
        cause = {"metadata": {"raw": raw, "provider_name": "Google AI Studio"}} if raw else {}
        return plain({"error": {"message": message, "code": status} | cause}, status)

    def invalid(self, message, preface=""):
        upstream = {"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}
        self.refuse(400, "Provider returned error", preface + json.dumps(upstream))

    def list_models(self, asked):
        """Needs no key, so it does not show that one is right."""
        facts = {"context_length": 1_048_576, "pricing": {"prompt": "0.00000075", "completion": "0.00000375"}}
        return plain({"data": [{"id": each, "name": each} | facts for each in self.models]})

    def check_own(self, body, asked):
        preface = (
            "Gemini models require OpenRouter reasoning details to be preserved in each request. Upstream "
            "error: "
        )
        for at, message in this_turn(body["messages"]):
            for call in calls_of(message)[:1]:
                sealed = [
                    each
                    for each in message.get("reasoning_details") or ()
                    if each["type"] == "reasoning.encrypted"
                ]
                if not sealed:
                    self.invalid(missing_signature(call, at), preface)
                if sealed[0]["data"] not in (self.sign(call["id"]), "skip_thought_signature_validator"):
                    self.invalid("Corrupted thought signature.", preface)

    def thinks(self, body):
        return True

    def thoughts(self, turn, calls):
        """The text comes in pieces that share an index with each other and with the signature."""
        common = {"format": _FORMAT, "index": 0}
        deltas = [
            {"reasoning": each, "reasoning_details": [{"type": "reasoning.text", "text": each} | common]}
            for each in split(turn.reasoning)
        ]
        for call in calls[:1]:
            sealed = {"type": "reasoning.encrypted", "id": call["id"], "data": self.sign(call["id"])}
            deltas.append({"reasoning_details": [sealed | common]})
        return deltas

    def dress(self, delta):
        return {"role": "assistant", "content": "", "reasoning": None, "reasoning_details": []} | delta

    def usage(self, turn):
        return super().usage(turn) | {"cost": self.cost, "is_byok": False}

    def closing_chunks(self, last, usage):
        return [last, finishing(last, None) | {"usage": usage}]

    def break_off(self, last):
        return [
            finishing(last, "error")
            | {"error": {"code": 502, "message": "Provider disconnected unexpectedly"}}
        ]
