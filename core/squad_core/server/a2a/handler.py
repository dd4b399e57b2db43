"""The A2A methods. Every caller is an agent, and sees only the runs that were started over A2A."""

from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager
from typing import NoReturn

from a2a import types as a2a
from a2a.server.context import ServerCallContext
from a2a.server.events import Event
from a2a.server.request_handlers import RequestHandler
from a2a.utils import errors
from a2a.utils import task as paging
from a2a.utils.constants import DEFAULT_LIST_TASKS_PAGE_SIZE, TERMINAL_TASK_STATES
from a2a.utils.proto_utils import validate_proto_required_fields
from fastapi.concurrency import run_in_threadpool

from squad_core.locales import phrase
from squad_core.model.errors import Forbidden, InvalidInput, NotFound, Refused, SquadError
from squad_core.model.reports import RunSummary
from squad_core.secrets.redaction import Redactor
from squad_core.server.a2a import incoming
from squad_core.server.a2a.incoming import RunStarter
from squad_core.server.a2a.tasks import state_of, status_of, task_of
from squad_core.server.routing import summary_by_id
from squad_core.server.streams import Streams
from squad_core.squad import Squad

_WORKING = a2a.TaskState.TASK_STATE_WORKING
_NO_PUSH = "This agent sends no push notifications. Stream the task, or poll it."


class A2AHandler(RequestHandler):
    """Answers A2A requests by starting, deciding and reading runs."""

    def __init__(self, squad: Squad, streams: Streams) -> None:
        self._squad = squad.as_agent()
        self._streams = streams
        self._starts = RunStarter(self._squad)

    async def on_message_send(self, params: a2a.SendMessageRequest, context: ServerCallContext) -> a2a.Task:
        with _in_a2a_terms():
            run_id = await self._deliver(params)
            if params.configuration.return_immediately:
                task = await self._task(run_id)
            else:
                async with aclosing(self._progress(run_id)) as stages:
                    async for task in stages:
                        if task.status.state != _WORKING:
                            break
                    else:
                        task = await self._task(run_id)
            return paging.apply_history_length(task, params.configuration)

    async def on_message_send_stream(
        self, params: a2a.SendMessageRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event]:
        with _in_a2a_terms():
            run_id = await self._deliver(params)
            first = await self._task(run_id)
            yield paging.apply_history_length(first, params.configuration)
            if first.status.state == _WORKING:
                async with aclosing(self._updates(first, past_gates=False)) as updates:
                    async for update in updates:
                        yield update

    async def on_subscribe_to_task(
        self, params: a2a.SubscribeToTaskRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event]:
        with _in_a2a_terms():
            first = await self._task((await self._find(params.id)).id)
            if first.status.state in TERMINAL_TASK_STATES:
                raise errors.UnsupportedOperationError(f"Task {first.id} has ended. Get it instead.")
            yield first
            async with aclosing(self._updates(first, past_gates=True)) as updates:
                async for update in updates:
                    yield update

    async def on_get_task(self, params: a2a.GetTaskRequest, context: ServerCallContext) -> a2a.Task:
        validate_proto_required_fields(params)
        paging.validate_history_length(params)
        with _in_a2a_terms():
            return paging.apply_history_length(await self._task((await self._find(params.id)).id), params)

    async def on_cancel_task(self, params: a2a.CancelTaskRequest, context: ServerCallContext) -> a2a.Task:
        validate_proto_required_fields(params)
        with _in_a2a_terms():
            run_id = (await self._find(params.id)).id
            try:
                await self._squad.cancel(run_id)
            except Refused as error:
                raise errors.TaskNotCancelableError(str(error)) from error
            return await self._task(run_id)

    async def on_list_tasks(
        self, params: a2a.ListTasksRequest, context: ServerCallContext
    ) -> a2a.ListTasksResponse:
        paging.validate_history_length(params)
        with _in_a2a_terms():
            return await run_in_threadpool(self._list, params)

    async def on_get_extended_agent_card(self, params: object, context: ServerCallContext) -> NoReturn:
        raise errors.UnsupportedOperationError("This agent has only its public card.")

    async def _no_push(self, params: object, context: ServerCallContext) -> NoReturn:
        raise errors.PushNotificationNotSupportedError(_NO_PUSH)

    on_create_task_push_notification_config = on_get_task_push_notification_config = _no_push
    on_list_task_push_notification_configs = on_delete_task_push_notification_config = _no_push

    async def _deliver(self, params: a2a.SendMessageRequest) -> str:
        validate_proto_required_fields(params)
        paging.validate_history_length(params.configuration)
        if params.configuration.HasField("task_push_notification_config"):
            raise errors.PushNotificationNotSupportedError(_NO_PUSH)
        if not params.message.task_id:
            return await self._starts.run_for(await run_in_threadpool(incoming.run_request, params))
        summary = await self._find(params.message.task_id)
        if params.message.context_id not in ("", summary.a2a_context):
            raise errors.InvalidParamsError(f"Task {summary.id} is not of that contextId. Leave it out.")
        if summary.status.ended or not summary.gates:
            raise errors.UnsupportedOperationError(
                f"Task {summary.id} is {summary.status}, and asks nothing."
            )
        given = await run_in_threadpool(incoming.answer, params)
        await self._squad.respond(
            summary.id, given.request_id, choice=given.choice, answer=given.answer, by=phrase("an A2A caller")
        )
        return summary.id

    async def _find(self, task_id: str) -> RunSummary:
        summary = await run_in_threadpool(summary_by_id, self._squad, task_id)
        if not (summary and summary.a2a_context):
            raise errors.TaskNotFoundError(f"There is no task {task_id[:100]!r}.")
        return summary

    async def _task(self, run_id: str) -> a2a.Task:
        return await run_in_threadpool(task_of, self._squad, run_id)

    async def _progress(self, run_id: str) -> AsyncGenerator[a2a.Task]:
        """The task as it changes. While it works, only its status, which needs no look at the journal."""
        redactor, last = Redactor(self._squad.settings.secrets), None
        async with aclosing(self._streams.moves(run_id)) as moves:
            async for _ in moves:
                summary = await self._find(run_id)
                if summary == last:
                    continue
                if state_of(summary) == _WORKING:
                    yield a2a.Task(status=status_of(summary, redactor))
                else:
                    yield await self._task(run_id)
                last = summary

    async def _updates(self, task: a2a.Task, past_gates: bool) -> AsyncGenerator[Event]:
        told, task_id, context_id = task.status, task.id, task.context_id
        async with aclosing(self._progress(task_id)) as stages:
            async for stage in stages:
                if (stage.status.state, stage.status.message) == (told.state, told.message):
                    continue
                told = stage.status
                for artifact in stage.artifacts:
                    yield a2a.TaskArtifactUpdateEvent(
                        task_id=task_id, context_id=context_id, artifact=artifact, last_chunk=True
                    )
                yield a2a.TaskStatusUpdateEvent(task_id=task_id, context_id=context_id, status=told)
                if told.state in TERMINAL_TASK_STATES or (told.state != _WORKING and not past_gates):
                    return

    def _list(self, params: a2a.ListTasksRequest) -> a2a.ListTasksResponse:
        size = params.page_size if params.HasField("page_size") else DEFAULT_LIST_TASKS_PAGE_SIZE
        paging.validate_page_size(size)
        cursor = paging.decode_list_tasks_cursor(params.page_token)
        if params.page_token and not cursor:
            raise errors.InvalidParamsError("pageToken is not one that this agent gave.")
        found = [
            paging.ListTasksCursor(round(each.updated * 1e6) * 1000, each.id)
            for each in self._squad.runs()
            if each.a2a_context
            and not each.damaged
            and params.context_id in ("", each.a2a_context)
            and params.status in (a2a.TaskState.TASK_STATE_UNSPECIFIED, state_of(each))
            and round(each.updated * 1e6) >= params.status_timestamp_after.ToMicroseconds()
        ]
        rest = [each for each in found if not cursor or each.sort_key() < cursor.sort_key()]
        page = sorted(rest, key=paging.ListTasksCursor.sort_key, reverse=True)[:size]
        tasks = (task_of(self._squad, each.task_id, params.include_artifacts) for each in page)
        return a2a.ListTasksResponse(
            tasks=[paging.apply_history_length(task, params) for task in tasks],
            next_page_token=paging.encode_list_tasks_cursor(page[-1]) if len(rest) > size else "",
            page_size=size,
            total_size=len(found),
        )


@contextmanager
def _in_a2a_terms() -> Iterator[None]:
    try:
        yield
    except (InvalidInput, NotFound) as error:
        raise errors.InvalidParamsError(str(error)) from error
    except (Forbidden, Refused) as error:
        raise errors.UnsupportedOperationError(str(error)) from error
    except SquadError as error:
        raise errors.InternalError(str(error)) from error
