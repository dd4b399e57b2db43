"""Gemini's OpenAI-compatible endpoint."""

import json
from typing import ClassVar

from tests.model_server import plain
from tests.providers.base import Trouble
from tests.providers.chat import Chat, calls_of, this_turn

_FIELDS = """model messages stream stream_options tools tool_choice parallel_tool_calls temperature top_p n stop user
max_tokens max_completion_tokens response_format reasoning_effort extra_body presence_penalty modalities audio
service_tier"""
_STAND_INS = ("skip_thought_signature_validator", "context_engineering_is_the_way_to_go")
"""Documented signatures for calls that another model made."""
_RETRY = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "1s"}


def missing_signature(call, at):
    return (
        "Function call is missing a thought_signature in functionCall parts. This is required for tools to "
        "work "
        "correctly, and missing thought_signature may lead to degraded model performance. Additional data, "
        "function "
        f"call `default_api:{call['function']['name']}` , position {at}. Please refer to "
        "https://ai.google.dev/gemini-api/docs/thought-signatures for more details."
    )


class Gemini(Chat):
    """From the errors and streams quoted in the issues of googleapis/python-genai and open-webui/computer.

    An error is a JSON array. Streamed calls come whole and with no index, only the first has a signature, and the
    finish reason after them is `stop`.
    """

    prefix = "/v1beta/openai"
    model = "gemini-3.8-flash"
    state = frozenset({"extra_content"})
    unread = ()
    roles = (*Chat.roles, "developer")
    wrong_key = (400, "API key not valid. Please pass a valid API key.")
    no_model = (
        404,
        "models/{model} is not found for API version v1main, or is not supported for generateContent.",
        "NOT_FOUND",
    )
    tool_name = r"[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}"
    wrong_name = (
        "* GenerateContentRequest.tools[0].function_declarations[{at}].name: Invalid function name. Must "
        "start with a letter or an underscore."
    )
    unasked = "Please ensure that function response turn comes immediately after a function call turn."
    unanswered = (
        "Please ensure that the number of function response parts is equal to the number of function call "
        "parts of the function call turn."
    )
    refusal = "content_filter: PROHIBITED_CONTENT"
    calls_finish = "stop"
    whole_calls = True
    usage_alone = False
    troubles: ClassVar = {
        Trouble.RATE_LIMIT: (
            429,
            "You exceeded your current quota, please check your plan and billing details.",
            "RESOURCE_EXHAUSTED",
            [_RETRY],
        ),
        Trouble.OVERLOADED: (503, "The model is overloaded. Please try again later.", "UNAVAILABLE"),
        Trouble.NO_CREDIT: (
            429,
            "Your prepayment credits are depleted. Please go to AI Studio at https://ai.studio/projects to "
            "manage your project and billing.",
            "RESOURCE_EXHAUSTED",
        ),
        Trouble.OVERFLOW: (
            400,
            "The input token count (1100000) exceeds the maximum number of tokens allowed (1048576).",
        ),
    }

    def error(self, status, message, kind="INVALID_ARGUMENT", details=None):
        fields = {"code": status, "message": message, "status": kind}
        return plain([{"error": fields | ({"details": details} if details else {})}], status)

    def knows(self, model):
        return model.removeprefix("models/") in self.models

    def listing(self):
        models = [{"id": f"models/{each}", "object": "model", "owned_by": "google"} for each in self.models]
        return plain({"object": "list", "data": models})

    def check_own(self, body, asked):
        for name in sorted(body.keys() - _FIELDS.split()):
            self.invalid(f'Invalid JSON payload received. Unknown name "{name}": Cannot find field.')
        if body.get("reasoning_effort") not in (None, "none", "minimal", "low", "medium", "high"):
            self.ignored.append(f"reasoning_effort {body['reasoning_effort']} is not a documented value")
        if all(each["role"] in ("system", "developer") for each in body["messages"]):
            self.invalid("* GenerateContentRequest.contents: contents is not specified")
        for at, message in this_turn(body["messages"]):
            for call in calls_of(message)[:1]:
                given = call.get("extra_content", {}).get("google", {}).get("thought_signature")
                if not given:
                    self.invalid(missing_signature(call, at))
                if given not in (self.sign(call["function"]["name"]), *_STAND_INS):
                    self.invalid("Corrupted thought signature.")

    def thoughts(self, turn, calls):
        return []

    def tool_calls(self, turn):
        calls = super().tool_calls(turn)
        for call in calls:
            if call.pop("index") == 0:
                call["extra_content"] = {"google": {"thought_signature": self.sign(call["function"]["name"])}}
        return calls

    def dress(self, delta):
        return {"role": "assistant"} | delta

    def usage(self, turn):
        cached = (
            {"prompt_tokens_details": {"cached_tokens": turn.cached_tokens}} if turn.cached_tokens else {}
        )
        return cached | {
            "prompt_tokens": turn.input_tokens,
            "completion_tokens": turn.output_tokens - turn.reasoning_tokens,
            "total_tokens": turn.input_tokens + turn.output_tokens,
        }

    def break_off(self, last):
        """The error follows the events as it is, with no `data:` before it."""
        return [json.dumps(json.loads(self.error(*self.troubles[Trouble.OVERLOADED]).body), indent=2)]
