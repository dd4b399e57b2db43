"""Chat completions, as openai/types/chat in OpenAI's SDK has them. Each provider overrides what differs."""

import re

from tests.model_server import Response, plain
from tests.providers.base import HALF_AN_ANSWER, Mock, Trouble, as_json, cut_short, parts, split, text_of

UNANSWERED = (
    "An assistant message with 'tool_calls' must be followed by tool messages responding to each "
    "'tool_call_id'."
)
UNASKED = "Messages with role 'tool' must be a response to a preceding message with 'tool_calls'"
_STATE = {"reasoning", "reasoning_content", "reasoning_details", "extra_content"}


def calls_of(message):
    return message.get("tool_calls") or []


def functions(body):
    return [each["function"] for each in body.get("tools") or ()]


def format_of(body):
    return (body.get("response_format") or {}).get("type")


def this_turn(messages):
    """The assistant's messages since the user last spoke, each with its position."""
    start = max((at for at, each in enumerate(messages) if each["role"] == "user"), default=0)
    return [(at, each) for at, each in enumerate(messages) if at > start and each["role"] == "assistant"]


class Chat(Mock):
    endpoint = "/chat/completions"
    fingerprint = None
    reasoning_field = "reasoning_content"
    state = frozenset({"reasoning_content"})
    """The fields of a message or a call in which this provider reads its own state."""
    unread = ("max_completion_tokens",)
    """Fields that it accepts and does nothing with."""
    roles = ("system", "user", "assistant", "tool")
    wrong_role = "Invalid role: {role}"
    tool_name = None
    wrong_name = ""
    most_tools = None
    unanswered = UNANSWERED
    unasked = UNASKED
    """With None for both, calls and results need not match."""
    keep_alive = None
    refusal = "content_filter"
    calls_finish = "tool_calls"
    whole_calls = False
    usage_unasked = False
    """Whether usage comes without `stream_options.include_usage`."""
    usage_alone = True
    """Whether it has a chunk with no choices to itself, rather than coming with the finish reason."""

    def error(self, status, message, kind="invalid_request_error", code=None):
        return plain({"error": {"message": message, "type": kind, "param": None, "code": code}}, status)

    def invalid(self, message):
        self.refuse(400, message)

    def read(self, asked):
        messages = asked.body["messages"]
        asked.text = "\n".join(text_of(each.get("content")) for each in messages)
        asked.results = [text_of(each.get("content")) for each in messages if each["role"] == "tool"]
        asked.tools = [each["name"] for each in functions(asked.body)]
        asked.images = sum(
            part["type"] == "image_url" for each in messages for part in parts(each.get("content"))
        )

    def check(self, asked):
        messages = asked.body["messages"]
        if not messages:
            self.invalid("messages must not be empty")
        for at, message in enumerate(messages):
            if self.roles and message["role"] not in self.roles:
                self.invalid(self.wrong_role.format(role=message["role"], at=at))
            for holder in (message, *calls_of(message)):
                for name in sorted((holder.keys() & _STATE) - self.state):
                    self.ignored.append(f"messages[{at}] has {name}, which is another provider's state")
            if not all(isinstance(each["function"]["arguments"], str) for each in calls_of(message)):
                self.invalid(f"messages[{at}]: a call's arguments must be a string")
        self.ignored += [f"{name} has no effect" for name in self.unread if name in asked.body]
        for at, name in enumerate(asked.tools):
            if self.tool_name and not re.fullmatch(self.tool_name, name):
                self.invalid(self.wrong_name.format(at=at))
        if self.most_tools and len(asked.tools) > self.most_tools:
            self.invalid(
                f"Invalid 'tools': array too long. Expected an array with maximum length {self.most_tools}."
            )
        if self.unasked:
            self._match_results(messages)
        self.check_own(asked.body, asked)

    def _match_results(self, messages):
        waiting = set()
        for message in messages:
            if message["role"] == "tool":
                if message["tool_call_id"] not in waiting:
                    self.invalid(self.unasked)
                waiting.remove(message["tool_call_id"])
            elif waiting:
                break
            else:
                waiting = {each["id"] for each in calls_of(message)}
        if waiting:
            self.invalid(self.unanswered)

    def check_own(self, body, asked):
        """The rules that only this provider has."""

    def thinks(self, body):
        return (body.get("thinking") or {}).get("type") != "disabled"

    def usage(self, turn):
        return {
            "prompt_tokens": turn.input_tokens,
            "completion_tokens": turn.output_tokens,
            "total_tokens": turn.input_tokens + turn.output_tokens,
            "prompt_tokens_details": {"cached_tokens": turn.cached_tokens},
            "completion_tokens_details": {"reasoning_tokens": turn.reasoning_tokens},
        }

    def tool_calls(self, turn):
        return [
            {
                "index": at,
                "id": self.new_id("call_"),
                "type": "function",
                "function": {"name": name, "arguments": as_json(given)},
            }
            for at, (name, given) in enumerate(turn.calls)
        ]

    def thoughts(self, turn, calls):
        """The deltas that come before the answer."""
        return [{self.reasoning_field: each} for each in split(turn.reasoning) or [""]]

    def call_deltas(self, call):
        if self.whole_calls:
            return [call]
        opening = call | {"function": call["function"] | {"arguments": ""}}
        rest = split(call["function"]["arguments"])
        return [opening, *({"index": call["index"], "function": {"arguments": each}} for each in rest)]

    def dress(self, delta):
        """Adds the empty fields that this provider puts in every delta."""
        return delta

    def closing_chunks(self, last, usage):
        if usage and self.usage_alone:
            return [last, last | {"choices": [], "usage": usage}]
        return [last | {"usage": usage} if usage else last]

    def answer(self, turn, asked):
        body, calls = asked.body, self.tool_calls(turn)
        thoughts = self.thoughts(turn, calls) if self.thinks(body) else []
        finish = {"length": "length", "refusal": self.refusal}.get(turn.ending)
        head = {"id": self.new_id("chatcmpl-"), "created": 1_790_000_000, "model": body["model"]}
        if not body.get("stream"):
            message = {"role": "assistant", "content": turn.text} | ({"tool_calls": calls} if calls else {})
            for name, value in (item for each in thoughts for item in each.items()):
                message[name] = message[name] + value if name in message else value
            choice = {
                "index": 0,
                "message": message,
                "finish_reason": finish or ("tool_calls" if calls else "stop"),
            }
            return plain(head | {"object": "chat.completion", "choices": [choice], "usage": self.usage(turn)})

        def chunk(delta, finish=None):
            choice = {"index": 0, "delta": self.dress(delta), "finish_reason": finish}
            return head | {
                "object": "chat.completion.chunk",
                "system_fingerprint": self.fingerprint,
                "choices": [choice],
            }

        opening = [self.keep_alive] * 2 if self.keep_alive else []
        opening += map(chunk, [{"role": "assistant"}, *thoughts])
        said = list(turn.paced(lambda piece: chunk({"content": piece})))
        said += [chunk({"tool_calls": [each]}) for call in calls for each in self.call_deltas(call)]
        if turn.ending == "cut":
            return Response(opening + cut_short(said, lambda each: isinstance(each, dict)))
        metered = self.usage_unasked or (body.get("stream_options") or {}).get("include_usage")
        last = chunk({}, finish or (self.calls_finish if calls else "stop"))
        closing = self.closing_chunks(last, self.usage(turn) if metered else None)
        return Response([*opening, *said, *closing, "data: [DONE]\n\n"])

    def trouble(self, trouble, asked):
        if trouble is not Trouble.OVERLOADED_MID_STREAM:
            return super().trouble(trouble, asked)
        if not asked.body.get("stream"):
            return self.trouble(Trouble.OVERLOADED, asked)
        begun = self.answer(HALF_AN_ANSWER, asked).events
        return Response([*begun, *self.break_off(begun[-1])])

    def break_off(self, last):
        """The events that end a stream when the provider gives up on it. `last` is the chunk before them."""
        return [f"data: {self.error(*self.troubles[Trouble.OVERLOADED]).body}\n\n"]


def finishing(chunk, reason):
    return chunk | {"choices": [{"index": 0, "delta": {"content": ""}, "finish_reason": reason}]}
