"""Builds the HTTP application from its routes, behind the token check."""

import warnings
from importlib.metadata import version
from typing import Literal

from fastapi import FastAPI, Response
from pydantic.warnings import UnsupportedFieldAttributeWarning

from squad_core import extras
from squad_core.model.contract import Contract
from squad_core.model.errors import NotFound
from squad_core.server import SUMMARY, board, commands, gates, queries, registries
from squad_core.server.auth import CARD, AccessTokens, AuthMiddleware
from squad_core.server.problems import handle_errors
from squad_core.server.streams import Streams
from squad_core.squad import Squad


class Health(Contract):
    status: Literal["ok"]
    version: str
    a2a: bool


def build(squad: Squad, streams: Streams, tokens: AccessTokens) -> FastAPI:
    # FastAPI silences this one as it builds a route, but contracts are built at their first use.
    warnings.filterwarnings("ignore", category=UnsupportedFieldAttributeWarning)
    health = Health(status="ok", version=version("squad-tui"), a2a=extras.installed("a2a"))
    app = FastAPI(
        title="agent-squad",
        description=SUMMARY,
        version=health.version,
        # Both pages would load their scripts from other hosts.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.squad, app.state.streams = squad, streams
    app.add_middleware(AuthMiddleware, tokens=tokens)
    handle_errors(app)

    @app.get("/v1/health", name="health", tags=["server"])
    async def report_health() -> Health:
        return health

    for module in (registries, queries, commands, gates, board):
        app.include_router(module.routes)
    if health.a2a:
        from squad_core.server.a2a.routes import a2a_routes

        app.router.routes.extend(a2a_routes(squad, streams, health.version))
    else:
        for path in (CARD, "/a2a"):
            app.add_api_route(path, _a2a_is_off, methods=["GET", "POST"], include_in_schema=False)
    return app


async def _a2a_is_off() -> Response:
    raise NotFound("A2A is off on this server. Its operator can install the extra 'a2a'.")
