"""The routes that look at runs. None reads a file on the event loop."""

import json
from collections.abc import AsyncIterator
from contextlib import aclosing
from itertools import islice
from typing import Annotated
from urllib.parse import quote

from fastapi import Header, Query, Request, Response
from fastapi.responses import FileResponse
from sse_starlette import EventSourceResponse

from squad_core.api.project_names import project_filter
from squad_core.model.citations import Citations
from squad_core.model.contract import Contract
from squad_core.model.decision_record import DecisionRecord
from squad_core.model.endings import RunStatus
from squad_core.model.errors import Refused
from squad_core.model.exports import MEDIA_TYPES, DocumentFormat
from squad_core.model.fleet import Fleet
from squad_core.model.gates import Gate
from squad_core.model.reports import Blackboard, Run, RunSummary
from squad_core.server.routing import Caller, RunId, router
from squad_core.server.streams import Streams

routes = router("runs")
_FRAME = {
    "type": "object",
    "required": ["id", "event", "data"],
    "properties": {
        "id": {"type": "string"},
        "event": {"type": "string"},
        "data": {"type": "string", "contentMediaType": "application/json"},
    },
}


class RunPage(Contract):
    runs: list[RunSummary]
    next: str | None
    """Give it as `cursor` for the page after this one. Null on the last page."""


class Difference(Contract):
    project: str
    deliverable: str
    """Both are unified diffs. Only a revision has one of its deliverable."""


@routes.get("/runs")
def list_runs(
    squad: Caller,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    cursor: str = "",
    status: RunStatus | None = None,
    project: Annotated[str | None, Query(description="A repository's name or path.")] = None,
) -> RunPage:
    """Newest first. Runs that start meanwhile do not shift the later pages."""
    summaries = (squad.summary(run_id) for run_id in squad.run_ids() if not cursor or run_id < cursor)
    passes = project_filter(project)
    wanted = (each for each in summaries if each and status in (None, each.status) and passes(each.project))
    found = list(islice(wanted, limit + 1))
    return RunPage(runs=found[:limit], next=found[limit - 1].id if len(found) > limit else None)


@routes.get("/fleet")
def read_fleet(
    squad: Caller, project: Annotated[str | None, Query(description="A repository's name or path.")] = None
) -> Fleet:
    """Every agent at work or waiting, and what runs have spent today."""
    return squad.fleet(project)


@routes.get("/runs/{id}")
def inspect_run(squad: Caller, run: RunId) -> Run:
    return squad.inspect(run)


@routes.get("/runs/{id}/pending")
def pending_gates(squad: Caller, run: RunId) -> tuple[Gate, ...]:
    return squad.inspect(run).pending


@routes.get("/runs/{id}/blackboard")
def read_blackboard(squad: Caller, run: RunId) -> Blackboard:
    return squad.blackboard(run)


@routes.get("/runs/{id}/diff")
def read_diff(squad: Caller, run: RunId, revision: bool = False) -> Difference:
    """With `revision`, only what changed in the project since the run that this one revises."""
    project = squad.revision_diff(run) if revision else squad.project_diff(run)
    return Difference(project=project, deliverable=squad.difference(run))


@routes.get("/runs/{id}/citations")
def read_citations(squad: Caller, run: RunId) -> Citations:
    """Each footnote of the deliverable, looked up in its source, and the figures that are in none."""
    return squad.citations(run)


@routes.get("/runs/{id}/report")
def read_decision_record(squad: Caller, run: RunId) -> DecisionRecord:
    """Each gate and its decision, steering and when it was read, the checks and the cost."""
    return squad.decision_record(run)


@routes.get(
    "/runs/{id}/deliverable",
    response_class=FileResponse,
    responses={
        200: {
            "content": {
                each: {"schema": {"type": "string"}} for each in ("text/markdown", *MEDIA_TYPES.values())
            }
        }
    },
)
def read_deliverable(squad: Caller, run: RunId, format: DocumentFormat | None = None) -> Response:
    """The run's output.md, or with `format`, a document to save.

    A document's header `Export-Warnings` is a JSON list of sentences on what was left out.
    """
    if format:
        document = squad.document(run, format)
        headers = {
            "Content-Disposition": f"attachment; filename*=UTF-8''{quote(document.name)}",
            "Export-Warnings": json.dumps(document.warnings),
        }
        return Response(document.content, headers=headers, media_type=MEDIA_TYPES[format])
    result = squad.inspect(run)
    if not result.deliverable:
        raise Refused(f"Run {run} is {result.status}, and has no deliverable.")
    return FileResponse(result.deliverable, media_type="text/markdown")


@routes.get(
    "/runs/{id}/events",
    response_class=Response,
    responses={200: {"content": {"text/event-stream": {"schema": _FRAME}}}},
)
async def stream_events(
    request: Request,
    run: RunId,
    cursor: Annotated[int, Query(ge=0, description="The `seq` of the last event that you have.")] = 0,
    last_event_id: Annotated[int | None, Header(ge=0, description="Beats `cursor`.")] = None,
) -> EventSourceResponse:
    """The events after the cursor, then each new one, until the run ends.

    An event's `id` is its `seq`, its name its `type`, and its data `{"seq", "ts", "run_id", "type", "data"}`.
    """
    streams: Streams = request.app.state.streams
    frames = streams.frames(run, cursor if last_event_id is None else last_event_id)
    # A journal that cannot be read is refused while a status can still be sent.
    first = await anext(frames)

    async def whole() -> AsyncIterator[bytes]:
        async with aclosing(frames):
            yield first
            async for each in frames:
                yield each

    return EventSourceResponse(whole())
