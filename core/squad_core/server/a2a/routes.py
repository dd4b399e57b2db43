"""Where the card and the two bindings, JSON-RPC and HTTP+JSON, are served."""

import logging

from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.routing import BaseRoute, Mount, Route

from squad_core.server.a2a.card import REST_PATH, RPC_PATH, card_of
from squad_core.server.a2a.handler import Handler
from squad_core.server.auth import CARD
from squad_core.server.streams import Streams
from squad_core.squad import Squad


def a2a_routes(squad: Squad, streams: Streams, version: str) -> list[BaseRoute]:
    # The SDK logs each caller's mistake, some with a traceback. The caller is told, and that is enough.
    logging.getLogger("a2a").setLevel(logging.CRITICAL)
    handler = Handler(squad, streams)

    async def card(request: Request) -> Response:
        """Made for each request: the registries change, and only the caller knows this server's address."""
        made = await run_in_threadpool(card_of, squad, str(request.base_url).rstrip("/"), version)
        response: Response = await create_agent_card_routes(made, cache_control="max-age=60")[0].endpoint(
            request
        )
        return response

    return [
        Route(CARD, card),
        *create_jsonrpc_routes(handler, RPC_PATH),
        *create_jsonrpc_routes(handler, f"{RPC_PATH}/"),
        Mount(REST_PATH, routes=create_rest_routes(handler)),
    ]
