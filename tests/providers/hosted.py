"""DeepSeek, Moonshot, Zhipu and Qwen: chat completions with thinking in `reasoning_content`."""

from typing import ClassVar

from tests.model_server import plain
from tests.providers.base import Trouble, parts
from tests.providers.chat import Chat, calls_of, finishing, format_of, functions, this_turn
from tests.providers.schemas import moonshot_faults


def _without_reasoning(numbered):
    """The positions of the messages that call a tool and have no reasoning, not even an empty one."""
    return [at for at, each in numbered if calls_of(each) and each.get("reasoning_content") is None]


def _forces_a_tool(body):
    return body.get("tool_choice") not in (None, "auto", "none")


class DeepSeek(Chat):
    """From api-docs.deepseek.com (guides/thinking_mode, guides/json_mode, api/create-chat-completion), through
    pydantic_ai/providers/deepseek.py and the errors that its users quote."""

    prefix = ""
    other_prefixes = ("/v1",)
    model = "deepseek-v4-pro"
    wrong_key = (401, "Authentication Fails, Your api key: ****{end} is invalid", "authentication_error")
    no_model = (400, "Model Not Exist")
    wrong_role = (
        "Failed to deserialize the JSON body into the target type: messages[{at}].role: unknown variant "
        "`{role}`"
    )
    tool_name = r"[a-zA-Z0-9_-]+"
    wrong_name = (
        "Invalid 'tools[{at}].function.name': string does not match pattern. Expected a string that "
        "matches the pattern '^[a-zA-Z0-9_-]+$'."
    )
    keep_alive = ": keep-alive\n\n"
    usage_unasked = True
    usage_alone = False
    troubles: ClassVar = {
        Trouble.RATE_LIMIT: (429, "Rate Limit Reached", "rate_limit_error"),
        Trouble.OVERLOADED: (
            503,
            "Service is too busy. We advise users to temporarily switch to alternative LLM API service "
            "providers.",
            "service_unavailable_error",
            "service_unavailable_error",
        ),
        Trouble.NO_CREDIT: (402, "Insufficient Balance", "unknown_error"),
        Trouble.OVERFLOW: (
            400,
            "This model's maximum context length is 1048576 tokens. However, you requested 1100000 tokens "
            "(1100000 in the messages, 0 in the completion). Please reduce the length of the messages or "
            "completion.",
        ),
    }

    def error(self, status, message, kind="invalid_request_error", code="invalid_request_error"):
        return super().error(status, message, kind, code)

    def check_own(self, body, asked):
        if format_of(body) == "json_schema":
            self.invalid("This response_format type is unavailable now")
        if format_of(body) == "json_object" and "json" not in asked.text.lower():
            self.invalid(
                "Prompt must contain the word 'json' in some form to use 'response_format' of type "
                "'json_object'."
            )
        if body.get("tools") == []:
            self.invalid("Invalid 'tools': empty array. Expected an array with minimum length 1.")
        for message in body["messages"]:
            if message["role"] == "assistant" and message.get("content") is None and not calls_of(message):
                self.invalid("Invalid assistant message: content or tool_calls must be set")
        if asked.images:
            self.invalid(
                "Failed to deserialize the JSON body into the target type: unknown variant `image_url`, "
                "expected `text`"
            )
        if self.thinks(body) and _forces_a_tool(body):
            self.invalid("Thinking mode does not support this tool_choice")
        if self.thinks(body) and _without_reasoning(enumerate(body["messages"])):
            self.invalid("The `reasoning_content` in the thinking mode must be passed back to the API.")

    def dress(self, delta):
        return {"content": None, "reasoning_content": None} | delta

    def usage(self, turn):
        missed = turn.input_tokens - turn.cached_tokens
        return super().usage(turn) | {
            "prompt_cache_hit_tokens": turn.cached_tokens,
            "prompt_cache_miss_tokens": missed,
        }

    def break_off(self, last):
        return [finishing(last, "insufficient_system_resource"), "data: [DONE]\n\n"]


class Moonshot(Chat):
    """From platform.kimi.com/docs/api/errors, pydantic_ai/providers/moonshotai.py, and the errors quoted in the
    issues of MoonshotAI/kimi-code and MoonshotAI/kimi-agent-sdk."""

    model = "kimi-k3"
    unread = ()
    wrong_key = (401, "Invalid Authentication", "invalid_authentication_error")
    no_model = (404, "Not found the model {model} or Permission denied", "resource_not_found_error")
    wrong_role = "Invalid request: role '{role}' is not allowed"
    tool_name = r"[a-zA-Z_][a-zA-Z0-9_-]*"
    wrong_name = (
        "Invalid request: function name is invalid, must start with a letter and can contain letters, "
        "numbers, underscores, and dashes"
    )
    unasked = "Invalid request: tool_call_id is not found"
    troubles: ClassVar = {
        Trouble.RATE_LIMIT: (
            429,
            "Your account org-1<ak-1> request reached organization max RPM: 3, please try again after 1 "
            "seconds",
            "rate_limit_reached_error",
        ),
        Trouble.OVERLOADED: (
            429,
            "The engine is currently overloaded, please try again later",
            "engine_overloaded_error",
        ),
        Trouble.NO_CREDIT: (
            429,
            "Your account org-1<ak-1> is suspended, please check your plan and billing details",
            "exceeded_current_quota_error",
        ),
        Trouble.OVERFLOW: (400, "Invalid request: Your request exceeded model token limit: 1048576"),
    }

    def error(self, status, message, kind="invalid_request_error"):
        return plain({"error": {"message": message, "type": kind}}, status)

    def check_own(self, body, asked):
        for name, fixed in (("temperature", 1), ("top_p", 0.95)):
            if body.get(name) not in (None, fixed):
                self.invalid(f"invalid {name}: only {fixed} is allowed for this model")
        if body.get("reasoning_effort") == "none":
            self.invalid("Invalid request: reasoning_effort cannot be none for this model")
        if self.thinks(body) and isinstance(body.get("tool_choice"), dict):
            self.invalid("tool_choice 'specified' is incompatible with thinking enabled")
        schemas = [("tools.function.parameters", each.get("parameters")) for each in functions(body)]
        if format_of(body) == "json_schema":
            schemas.append(("response_format.json_schema", body["response_format"]["json_schema"]["schema"]))
        for where, schema in schemas:
            for fault in moonshot_faults(schema):
                self.invalid(
                    f"Invalid request: {where} is not a valid moonshot flavored json schema, details: <{fault}>"
                )
        for at, message in enumerate(body["messages"]):
            if message["role"] in ("user", "assistant") and not (
                message.get("content") or calls_of(message) or message.get("reasoning_content")
            ):
                self.invalid(
                    f"Invalid request: the message at position {at} with role '{message['role']}' must not "
                    "be empty"
                )
        if self.thinks(body):
            for at in _without_reasoning(enumerate(body["messages"])):
                self.invalid(
                    "thinking is enabled but reasoning_content is missing in assistant tool call message "
                    f"at index {at}"
                )

    def usage(self, turn):
        return super().usage(turn) | {"cached_tokens": turn.cached_tokens}

    def answer(self, turn, asked):
        reply = super().answer(turn, asked)
        for chunk in reply.events or ():
            if isinstance(chunk, dict) and chunk["choices"] and chunk["choices"][0]["finish_reason"]:
                chunk["choices"][0]["usage"] = self.usage(turn)
        return reply


class Zhipu(Chat):
    """From docs.z.ai/api-reference/api-code, pydantic_ai/profiles/zai.py and providers/zai.py, and the errors
    that its users quote. Its errors have a numeric code as a string, and no type."""

    prefix = "/api/paas/v4"
    model = "glm-5.3"
    wrong_key = (401, "token expired or incorrect", "401")
    no_model = (400, "Unknown Model, please check the model code.", "1211")
    wrong_role = "Incorrect role information"
    unasked = unanswered = None
    refusal = "sensitive"
    whole_calls = True
    usage_unasked = True
    usage_alone = False
    troubles: ClassVar = {
        Trouble.RATE_LIMIT: (429, "Rate limit reached for requests", "1302"),
        Trouble.OVERLOADED: (429, "该模型当前访问量过大，请您稍后再试", "1305"),
        Trouble.NO_CREDIT: (429, "余额不足或无可用资源包,请充值。", "1113"),
        Trouble.OVERFLOW: (400, "Prompt exceeds max length", "1261"),
    }

    def error(self, status, message, code="1214"):
        return plain({"error": {"code": code, "message": message}}, status)

    def check_own(self, body, asked):
        if not self.thinks(body) or body.get("reasoning_effort") not in (None, "low", "high", "max"):
            self.invalid("该模型始终思考，不支持关闭思考；请使用 low、high 或 max")
        if not any(each["role"] == "user" for each in body["messages"]):
            self.invalid("The messages parameter is illegal. Please check the documentation.")
        if format_of(body) == "json_schema":
            self.ignored.append("json_schema is not enforced: only json_object is documented")
        for at in _without_reasoning(this_turn(body["messages"])):
            self.ignored.append(f"messages[{at}] lost its reasoning_content")

    def dress(self, delta):
        return {"role": "assistant"} | delta

    def break_off(self, last):
        return [finishing(last, "network_error"), "data: [DONE]\n\n"]


class Qwen(Chat):
    """DashScope's compatible mode. From alibabacloud.com/help/en/model-studio/error-code."""

    prefix = "/compatible-mode/v1"
    model = "qwen3.7-plus"
    unread = ()
    wrong_key = (401, "Incorrect API key provided. ", "invalid_request_error", "invalid_api_key")
    no_model = (
        404,
        "The model `{model}` does not exist or you do not have access to it.",
        "invalid_request_error",
        "model_not_found",
    )
    wrong_role = "{role} is not one of ['system', 'assistant', 'user', 'tool', 'function']"
    unasked = 'messages with role "tool" must be a response to a preceeding message with "tool_calls".'
    troubles: ClassVar = {
        Trouble.RATE_LIMIT: (
            429,
            "You exceeded your current quota, please check your plan and billing details.",
            "insufficient_quota",
            "insufficient_quota",
        ),
        Trouble.OVERLOADED: (
            503,
            "Too many requests. Your requests are being throttled due to system capacity limits. Please "
            "try again later.",
            "ServiceUnavailable",
            "ServiceUnavailable",
        ),
        Trouble.NO_CREDIT: (
            400,
            "Access denied, please make sure your account is in good standing.",
            "Arrearage",
            "Arrearage",
        ),
        Trouble.OVERFLOW: (
            400,
            "<400> InternalError.Algo.InvalidParameter: Range of input length should be [1, 983616]",
        ),
    }
    """Its limit on tokens a minute reads as OpenAI's empty account does, and passes with a wait."""

    def error(self, status, message, kind="invalid_request_error", code="invalid_parameter_error"):
        return super().error(status, message, kind, code)

    def thinks(self, body):
        return body.get("enable_thinking", True)

    def check_own(self, body, asked):
        if body.get("tools") == []:
            self.invalid("[] is too short - 'tools'")
        if not 0 <= (body.get("temperature") or 0) < 2:
            self.invalid("Temperature should be in [0.0, 2.0)")
        if format_of(body) == "json_object" and "json" not in asked.text.lower():
            self.invalid(
                "'messages' must contain the word 'json' in some form, to use 'response_format' of type 'json_object'."
            )
        if self.thinks(body) and _forces_a_tool(body):
            self.invalid(
                "The tool_choice parameter does not support being set to required or object in thinking mode"
            )
        if any(part["type"] == "file" for each in body["messages"] for part in parts(each.get("content"))):
            self.invalid(
                "Invalid value: file. Supported values are: 'text','image_url','video_url' and 'video'."
            )

    def dress(self, delta):
        return {"content": None, "reasoning_content": None} | delta

    def call_deltas(self, call):
        first, *rest = super().call_deltas(call)
        return [first, *(each | {"id": "", "type": "function"} for each in rest)]
