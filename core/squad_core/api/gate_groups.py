"""Gives one decision to each gate of a group that the caller names."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from squad_core.locales import phrase, phrase_in
from squad_core.model.errors import Forbidden, InvalidInput, SquadError
from squad_core.model.gate_groups import GroupAnswer

MOST_GATES = 1000
_AT_ONCE = 50


async def answer(
    group: str, names: Sequence[str], respond: Callable[[str, str], Awaitable[object]]
) -> GroupAnswer:
    """Each run records its own decision, so a crash leaves every gate either decided or open."""
    if not (group and names):
        raise InvalidInput(phrase("Name the group and each of its gates, as `runs inbox` lists them."))
    if len(names) > MOST_GATES:
        raise InvalidInput(phrase("One decision takes at most {limit:,} gates.", limit=MOST_GATES))
    named = {name: _run_and_gate(name) for name in names}
    errors: dict[str, SquadError] = {}
    slots = asyncio.Semaphore(_AT_ONCE)

    async def decide(name: str) -> None:
        async with slots:
            try:
                await respond(*named[name])
            except SquadError as error:
                errors[name] = error

    await asyncio.gather(*map(decide, named))
    # These are faults of the decision itself, which no gate of the group would take.
    if len(errors) == len(named):
        for error in errors.values():
            if isinstance(error, InvalidInput | Forbidden):
                raise error
    return GroupAnswer(
        decided=tuple(name for name in named if name not in errors),
        left_out={name: phrase_in(errors[name]) or str(errors[name]) for name in named if name in errors},
    )


def _run_and_gate(name: str) -> tuple[str, str]:
    run, _, gate = (part.strip() for part in name.partition(":"))
    if not (run and gate):
        raise InvalidInput(phrase("{name!r} names no gate. Write RUN:GATE, as `runs inbox` does.", name=name))
    return run, gate
