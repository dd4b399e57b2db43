"""One run's way through the reflector, the detector and the optimizer."""

import asyncio
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from squad_core.config.registry import Registry
from squad_core.learning import merging, proposals
from squad_core.learning.sightings import Reflector
from squad_core.learning.store import Store, opened
from squad_core.model.calls import Caller
from squad_core.model.endings import RunStatus
from squad_core.model.errors import InvalidInput, NotFound, SquadError
from squad_core.model.pitfalls import Pitfall, ProposalStatus
from squad_core.model.roles import NATIVE, Role
from squad_core.model.settings import Settings
from squad_core.model.state import RunState
from squad_core.model.usage import NO_USAGE, Usage
from squad_core.secrets.redaction import Redactor

_ADVICE_S = 30


class Learning(NamedTuple):
    data: Path
    settings: Settings
    redactor: Redactor
    roles: Registry[Role]
    now: float

    def record(self, run_path: str) -> tuple[RunState, list[Pitfall]]:
        """By rules alone. Returns the pitfalls on which a model may still advise."""
        reflector = Reflector(run_path)
        state, sightings = reflector.state, reflector.sightings()
        if not sightings:
            return state, []
        with opened(self.data, write=True) as store:
            if not os.path.isdir(run_path):
                # It was removed meanwhile, and with it what it taught.
                return state, []
            found = [merging.record(store, merging.cleaned(each, self.redactor)) for each in sightings]
            store.trim()
            self.optimize(store, {each.role for each in found})
        return state, list({each.id: each for each in found if _wants_advice(state, each)}.values())

    async def advise(self, state: RunState, pitfall: Pitfall) -> None:
        """If the model cannot be reached, the rules' advice stands."""
        from squad_core.learning.diagnosis import diagnose
        from squad_core.llm.client import Model

        spent: list[Usage] = []
        advice, caller = "", Caller(spend=lambda _, usage: spent.append(usage))
        with suppress(SquadError, TimeoutError):
            choice = self.settings.choose(state.roles[pitfall.role].model or state.options.model)
            model = Model([choice], caller)
            async with asyncio.timeout(_ADVICE_S):
                advice = await diagnose(model, pitfall.goals[-1], "", pitfall.but(advice="").lesson, ())
        if spent:
            await asyncio.to_thread(self._keep_advice, pitfall.id, advice, spent)

    def forget(self, run_id: str, exists: Callable[[str], bool]) -> None:
        """Drops the pitfalls whose last run this was, and the unused proposals that quote them."""
        with opened(self.data, write=True) as store:
            own = [each for each in store.seen_in(run_id) if not (each.imported or each.shared)]
            gone = {each.id: each.role for each in own if not any(map(exists, store.runs_of(each.id)))}
            for pitfall_id in gone:
                store.remove(pitfall_id)
            for proposal in store.proposals():
                if proposal.status is not ProposalStatus.ACCEPTED and gone.keys() & proposal.pitfalls:
                    store.remove_proposal(proposal)
            self.optimize(store, set(gone.values()))

    def optimize(self, store: Store, roles: Iterable[str]) -> None:
        """Only a registered role has instructions that can be changed."""
        for key in () if self.settings.observe_only else filter(None, roles):
            with suppress(NotFound, InvalidInput):
                proposals.propose(store, self.roles.get(key), self.settings.min_examples, self.now)

    def _keep_advice(self, pitfall_id: str, advice: str, spent: list[Usage]) -> None:
        with opened(self.data, write=True) as store:
            if pitfall := store.pitfall(pitfall_id):
                pitfall = pitfall.but(advice_usage=sum(spent, pitfall.advice_usage or NO_USAGE))
                advised = pitfall.but(advice=advice, by_model=True) if advice else pitfall
                store.put(merging.cleaned(advised, self.redactor))


def _wants_advice(state: RunState, pitfall: Pitfall) -> bool:
    """Only a model that the run itself used for that role is asked: never about a success, nor past a budget."""
    if any(each.max_tokens or each.max_cost for each in state.options.limits()):
        return False
    role = state.roles.get(pitfall.role)
    used_model = role is not None and role.backend == NATIVE and role.key in state.usage_by_role
    settled = pitfall.by_model or pitfall.shared
    return used_model and not settled and state.status is not RunStatus.COMPLETED
