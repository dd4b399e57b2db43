"""Puts a reply together from its chunks."""

import json
import secrets
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from pydantic import JsonValue

from squad_core.llm import wire
from squad_core.llm.errors import CutOff, ModelError, Unavailable
from squad_core.llm.messages import Assistant, ToolCall
from squad_core.llm.thinking import Thinking
from squad_core.model.log import LogKind
from squad_core.model.settings import Provider
from squad_core.model.usage import Usage


@dataclass(slots=True)
class _Draft:
    index: int | None
    id: str
    name: str = ""
    arguments: str = ""
    extra_content: JsonValue = None
    echo: bool = False
    """It has the id and name of the call before it, so without arguments it is only that call's trailer."""


class Reply:
    def __init__(self, show: Callable[[LogKind, str], None]) -> None:
        self._thinking = Thinking(show)
        self._drafts: list[_Draft] = []
        self._tokens = wire.Tokens()
        self.begun = False
        self.finish_reason = ""

    def add(self, chunk: wire.Chunk) -> bool:
        """Whether the chunk carried any of the reply, and so was more than a keep-alive."""
        self._tokens = chunk.usage or self._tokens
        if not chunk.choices:
            return False
        choice = chunk.choices[0]
        delta = choice.delta or choice.message or wire.Delta()
        self.finish_reason = choice.finish_reason or self.finish_reason
        if reasoning := delta.reasoning_content or delta.reasoning:
            self._thinking.reason(reasoning)
        if text := delta.content:
            self._thinking.feed(text if isinstance(text, str) else "".join(each.text for each in text))
        for position, piece in enumerate(delta.tool_calls or ()):
            self._add_call(piece if choice.delta else piece.model_copy(update={"index": position}))
        moved = bool(reasoning or text or delta.tool_calls or choice.finish_reason)
        self.begun |= moved
        return moved

    def _add_call(self, piece: wire.CallPiece) -> None:
        """Neither an index nor an id can be trusted alone to tell a new call from more of the last one."""
        function, given = piece.function or wire.Function(), str(piece.id or "")
        peers = [each for each in reversed(self._drafts) if piece.index in (None, each.index)]
        draft = next((each for each in peers if given and each.id == given), peers[0] if peers else None)
        if draft is None:
            self._drafts.append(draft := _Draft(piece.index, given))
        elif function.name and draft.name:
            same = function.name == draft.name and given in ("", draft.id)
            if not same or wire.is_object(draft.arguments):
                self._drafts.append(draft := _Draft(piece.index, given, echo=same))
        draft.id = draft.id or given
        draft.name = function.name or draft.name
        draft.extra_content = piece.extra_content or draft.extra_content
        if (more := function.arguments) is not None:
            draft.arguments += more if isinstance(more, str) else json.dumps(more, ensure_ascii=False)

    def usage(self, provider: Provider) -> Usage:
        read, written = self._tokens.prompt_tokens, self._tokens.completion_tokens
        if not (read or written):
            return Usage(unmetered_calls=1)
        cost = None
        if provider.input_price is not None and provider.output_price is not None:
            cost = ((read or 0) * provider.input_price + (written or 0) * provider.output_price) / 1e6
        return Usage(input_tokens=read, output_tokens=written, cost=cost)

    def message(self, url: str, used_ids: Iterable[str]) -> Assistant:
        """Raises unless the reply is a finished one."""
        text, reasoning = self._thinking.finish()
        calls, used = [], {"", *used_ids}
        for draft in self._drafts:
            if draft.arguments or (draft.name and not draft.echo):
                # Nine letters and digits are the one form of id that every server accepts.
                used.add(unique := secrets.token_hex(5)[:9] if draft.id in used else draft.id)
                calls.append(
                    ToolCall(
                        id=unique,
                        name=draft.name or "unnamed",
                        arguments=draft.arguments,
                        extra_content=draft.extra_content,
                    )
                )
        match self.finish_reason.casefold():
            case "length" | "max_tokens" | "model_length" | "model_context_window_exceeded":
                raise CutOff(
                    f"The reply from {url} stopped at the length limit. Raise the server's limit on output"
                    " or context, or ask for less."
                )
            case "content_filter" | "sensitive" | "safety" | "recitation":
                raise ModelError(f"The content filter of {url} stopped the reply. Reword the task.")
            case "" | "error" | "abort" | "network_error" | "insufficient_system_resource":
                raise Unavailable(f"The reply from {url} ended before it was finished. Try again.")
        if not (text.strip() or calls):
            raise Unavailable(f"The reply from {url} was empty. Try again, or choose another model.")
        return Assistant(text=text, reasoning=reasoning, calls=tuple(calls))
