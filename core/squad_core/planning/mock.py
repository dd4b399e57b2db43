"""A planner that plays scripted proposals, for tests and the demo."""

from collections.abc import Sequence

from squad_core.locales import phrase
from squad_core.model.errors import SquadError
from squad_core.model.plans import PlanRequest, Proposal
from squad_core.planning import Planner


def mock_planner(proposals: Sequence[Proposal]) -> Planner:
    """It goes by the request's round, so a resumed run gets the right proposal."""

    async def plan(request: PlanRequest) -> Proposal:
        if request.round >= len(proposals):
            raise SquadError(
                phrase(
                    "The mock planner was asked for proposal {number} and has {count}. Add one to its script.",
                    number=request.round + 1,
                    count=len(proposals),
                )
            )
        return proposals[request.round]

    return plan
