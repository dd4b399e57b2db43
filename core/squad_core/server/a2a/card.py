"""The agent card. Anyone may read it, so it holds only names, descriptions and keywords."""

from a2a import types as a2a
from a2a.utils.constants import PROTOCOL_VERSION_1_0, TransportProtocol

from squad_core.model.plans import Blueprint
from squad_core.model.roles import Role
from squad_core.server import SUMMARY
from squad_core.squad import Squad

RPC_PATH = "/a2a"
REST_PATH = "/a2a/rest"
INPUT_MODES = ("text/plain", "text/markdown", "application/json")
_ANY_GOAL = a2a.AgentSkill(
    id="goal", name="Any goal", description="Plans a squad for a goal and runs it.", tags=["goal"]
)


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
