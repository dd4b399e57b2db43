"""The routes that the agent token reaches too: mail, and the task board. They show nothing else of a run."""

from fastapi.concurrency import run_in_threadpool

from squad_core.files.disk import open_regular
from squad_core.model.boards import Lease
from squad_core.model.contract import Contract
from squad_core.model.reports import claimable
from squad_core.server.routing import Caller, RunId, router
from squad_core.squad import Squad

routes = router("mail and board")


class NewMail(Contract):
    to: str
    text: str


class FreeCard(Contract):
    step: str
    role: str
    title: str


class Claim(Contract):
    worker: str
    step: str = ""
    role: str = ""


class ClaimedCard(Lease):
    brief: str
    """The card's TASK.md, since the worker may be on another machine."""


class Heartbeat(Contract):
    token: str


class Completion(Heartbeat):
    output: str


class Recorded(Contract):
    """The order is on disk."""

    id: str


@routes.post("/runs/{id}/mail")
async def mail(squad: Caller, run: RunId, body: NewMail) -> Recorded:
    """Reaches the role at the start of its next step."""
    await squad.mail(run, body.to, body.text)
    return Recorded(id=run)


@routes.get("/runs/{id}/board")
def free_cards(squad: Caller, run: RunId) -> list[FreeCard]:
    """The cards that an outside worker can claim now."""
    rows = claimable(squad.state(run))
    return [FreeCard(step=row.id, role=row.role, title=row.spec.label) for row in rows]


@routes.post("/runs/{id}/board/claim")
async def claim(squad: Caller, run: RunId, body: Claim) -> ClaimedCard:
    lease = await squad.claim(run, body.worker, step=body.step, role=body.role)
    return ClaimedCard(**dict(lease), brief=await run_in_threadpool(_brief, squad, run, lease.step))


@routes.post("/runs/{id}/board/heartbeat")
async def heartbeat(squad: Caller, run: RunId, body: Heartbeat) -> Lease:
    return await squad.heartbeat(run, body.token)


@routes.post("/runs/{id}/board/complete")
async def complete(squad: Caller, run: RunId, body: Completion) -> Recorded:
    await squad.complete(run, body.token, body.output)
    return Recorded(id=run)


def _brief(squad: Squad, run: str, step: str) -> str:
    with open_regular(f"{squad.folder(run)}/{squad.state(run).steps[step].folder}/TASK.md") as file:
        return file.read().decode(errors="replace")
