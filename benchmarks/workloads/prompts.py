"""A scripted server that notes when each request comes, and what a prefix cache could serve of them."""

import json
import os
import statistics
import time
from collections.abc import Callable, Sequence
from itertools import pairwise

from tests.model_server import ModelServer, Request


class TimedServer(ModelServer):
    def __init__(self, script: Callable[[Request], object]) -> None:
        super().__init__(script)
        self.times: list[float] = []

    def reply_to(self, request: Request) -> object:
        self.times.append(time.perf_counter())
        return super().reply_to(request)

    @property
    def gap_ms(self) -> float:
        """The median time from one request to the next."""
        return 1000 * statistics.median(later - earlier for earlier, later in pairwise(self.times))

    @property
    def prompts(self) -> list[bytes]:
        """Each in the order that a provider reads it: the tools, the instructions, the messages."""
        parts = (
            [each.body.get(key) for key in ("tools", "instructions", "messages", "input")]
            for each in self.requests
        )
        return [
            json.dumps([*filter(None, each)], ensure_ascii=False, separators=(",", ":")).encode()
            for each in parts
        ]


def cached_bytes(prompts: Sequence[bytes]) -> int:
    """The sum of each prompt's longest prefix that an earlier one had."""
    total = 0
    for index, prompt in enumerate(prompts):
        # In sorted order, the closest match is a neighbour.
        ordered = sorted(prompts[: index + 1])
        place = ordered.index(prompt)
        neighbours = [*ordered[max(place - 1, 0) : place], *ordered[place + 1 : place + 2]]
        common = (os.path.commonprefix([prompt, each]) for each in neighbours)  # noqa: RUF071
        total += max(map(len, common), default=0)
    return total
