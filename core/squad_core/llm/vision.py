"""Which models can see images, and what the others are sent in their place."""

import re
from collections.abc import Sequence

from squad_core.llm.messages import Image, Message, Text
from squad_core.model.providers import ProviderSettings

_SEEING = re.compile(
    r"claude|gemini|gpt-(4o|4\.1|[5-9])|\bo[134]\b(?!-mini)|o4-mini|grok-[4-9]|gemma-?[3-9](?!n|.1b)|llama-?4|llava|pixtral"
    r"|vision|vl\b|glm-[\d.]+v",
    re.IGNORECASE,
)
"""By name, since no protocol says, and some servers answer an image with an error that looks like an outage."""
CANNOT_SEE = "You cannot see images, so it is not shown. Do not guess what is in it."
REFUSED = "The provider refused a request with images, so it is not shown. Do not guess what is in it."


def can_see(settings: ProviderSettings) -> bool:
    return bool(_SEEING.search(settings.model)) if settings.vision is None else settings.vision


def has_images(messages: Sequence[Message]) -> bool:
    return any(isinstance(part, Image) for each in messages for part in each.parts)


def without_images(messages: Sequence[Message], why: str) -> list[Message]:
    note = Text(text=f"\n[{why}]")
    return [
        each.but(parts=tuple(note if isinstance(part, Image) else part for part in each.parts))
        if has_images([each])
        else each
        for each in messages
    ]
