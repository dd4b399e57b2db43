"""Serves the agent card and the two bindings, JSON-RPC and HTTP+JSON."""

import logging

from a2a import types as a2a
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.utils.constants import PROTOCOL_VERSION_1_0, TransportProtocol
from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.routing import BaseRoute, Mount, Route

from squad_core.model.plans import Blueprint
from squad_core.model.roles import Role
from squad_core.server import SUMMARY
from squad_core.server.a2a.handler import A2AHandler
from squad_core.server.a2a.incoming import INPUT_MODES
from squad_core.server.auth import CARD
from squad_core.server.streams import Streams
from squad_core.squad import Squad

RPC_PATH = "/a2a"
REST_PATH = "/a2a/rest"
_ANY_GOAL = a2a.AgentSkill(
    id="goal", name="Any goal", description="Plans a squad for a goal and runs it.", tags=["goal"]
)


def a2a_routes(squad: Squad, streams: Streams, version: str) -> list[BaseRoute]:
    # The SDK logs each caller's mistake, some with a traceback. The caller is told, and that is enough.
    logging.getLogger("a2a").setLevel(logging.CRITICAL)
    handler = A2AHandler(squad, streams)

    async def card(request: Request) -> Response:
        """Made for each request: the registries change, and only the caller knows this server's address."""
        made = await run_in_threadpool(card_of, squad, str(request.base_url).rstrip("/"), version)
        route = create_agent_card_routes(made, cache_control="max-age=60")[0]
        response: Response = await route.endpoint(request)
        return response

    return [
        Route(CARD, card),
        *create_jsonrpc_routes(handler, RPC_PATH),
        *create_jsonrpc_routes(handler, f"{RPC_PATH}/"),
        Mount(REST_PATH, routes=create_rest_routes(handler)),
    ]


def card_of(squad: Squad, base_url: str, version: str) -> a2a.AgentCard:
    bindings = {TransportProtocol.JSONRPC: RPC_PATH, TransportProtocol.HTTP_JSON: REST_PATH}
    bearer = a2a.SecurityScheme(http_auth_security_scheme=a2a.HTTPAuthSecurityScheme(scheme="Bearer"))
    return a2a.AgentCard(
        name="agent-squad",
        description=SUMMARY,
        version=version,
        supported_interfaces=[
            a2a.AgentInterface(
                url=base_url + path, protocol_binding=binding.value, protocol_version=PROTOCOL_VERSION_1_0
            )
            for binding, path in bindings.items()
        ],
        capabilities=a2a.AgentCapabilities(streaming=True, push_notifications=False),
        security_schemes={"bearer": bearer},
        security_requirements=[a2a.SecurityRequirement(schemes={"bearer": a2a.StringList()})],
        default_input_modes=INPUT_MODES,
        default_output_modes=["text/markdown", "text/plain", "application/octet-stream"],
        skills=[
            _ANY_GOAL,
            *(_skill("blueprint", each) for each in squad.blueprints.list().items),
            *(_skill("role", each) for each in squad.roles.list().items),
        ],
    )


def _skill(kind: str, item: Blueprint | Role) -> a2a.AgentSkill:
    name = item.name or item.key
    return a2a.AgentSkill(
        id=f"{kind}:{item.key}", name=name, description=item.description or name, tags=[kind, *item.keywords]
    )
