"""What config.toml and the environment say."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, PrivateAttr
from pydantic.types import NonNegativeInt, PositiveFloat, PositiveInt, SecretStr

from squad_core.locales import phrase
from squad_core.model.contract import Contract, Key
from squad_core.model.errors import NoModel
from squad_core.model.hosts import HostPattern
from squad_core.model.providers import ModelChoice, ProviderSettings
from squad_core.model.roles import Mode, Role
from squad_core.model.text import Language
from squad_core.model.web import WebSettings

ENV_PROVIDER = "env"
"""The name of the provider that the AGENT_SQUAD_LLM_* variables describe."""

NO_MODEL = phrase(
    "No model is set up. Connect one in the console, or set AGENT_SQUAD_LLM_MODEL,"
    " AGENT_SQUAD_LLM_API_KEY, and AGENT_SQUAD_LLM_KIND or AGENT_SQUAD_LLM_BASE_URL."
    " To try a run without a model, use the stub backend."
)
_SECRET_NAME = re.compile(
    r"token|secret|passw|credential|cookie|(key|auth|authorization|pass|dsn|(?<![a-z])pat)(?![a-z])",
    re.IGNORECASE,
)


def secret_variables(role: Role) -> list[str]:
    """What a role gives an MCP server may be as plain as NODE_ENV, so there the name decides."""
    named = [role.token_env]
    for server in role.mcp_servers.values():
        named += [server.token_env, *filter(_SECRET_NAME.search, server.env)]
        headers = server.header_env.items()
        named += [name for header, name in headers if _SECRET_NAME.search(f"{header} {name}")]
    return [name for name in named if name]


def _as_text(value: object) -> object:
    """`JOBS = 4` and `CI = true` mean what they look like."""
    return str(value).lower() if isinstance(value, int | float) else value


def _variables(variables: dict[str, str]) -> dict[str, str]:
    for name, value in variables.items():
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            raise ValueError(
                phrase("{name!r} is no name for a variable: use letters, digits and underscores", name=name)
            )
        if "\0" in value:
            raise ValueError(phrase("the value of {name} holds a NUL character", name=name))
    return variables


class Sandbox(Contract):
    read_paths: tuple[str, ...] = ()
    """What sandboxed commands may read beside the system, the interpreter and the project."""
    timeout_s: PositiveFloat = 600
    """The longest that one shell command or MCP call may take."""
    allow_hosts: tuple[HostPattern, ...] = ()
    """What sandboxed commands may reach with no gate, and the private addresses that a name may lead to."""
    env: Annotated[dict[str, Annotated[str, BeforeValidator(_as_text)]], AfterValidator(_variables)] = Field(
        default_factory=dict
    )
    """Variables for every command. The folders of `PATH` go before the usual ones."""
    memory_mb: Annotated[NonNegativeInt, Field(le=2**40)] | None = None
    """For each process; by default half of the machine's. For this and the next two, 0 sets no limit."""
    processes: NonNegativeInt = Field(default=4096, le=2**31)
    """Threads count too."""
    tmp_mb: NonNegativeInt = Field(default=2048, le=2**40)
    """For each of /tmp, /dev/shm and the home folder, which are held in memory."""


class Temporal(Contract):
    """The server through which steps reach workers."""

    address: str = Field(default="127.0.0.1:7233", pattern=r"^[^\s/@]+:\d{1,5}$")
    namespace: str = Field(default="default", min_length=1)
    task_queue: Key = "agent-squad"
    """For the roles that name none, and for a worker that is given none."""
    lost_after_s: float = Field(default=30, ge=2, le=3600)
    """How long a worker may be silent before its steps count as cut off."""
    api_key: SecretStr | None = None
    tls: bool | None = None
    """Unless it is set, TLS is on when there is a key or a certificate."""
    ca_file: str = ""
    cert_file: str = ""
    key_file: str = ""


def _dotted(table: object) -> object:
    """TOML reads `run.new = "N"` as a table in a table. Several keys may be written as a list."""
    if not isinstance(table, dict):
        return table
    flat: dict[str, object] = {}
    for name, value in table.items():
        if isinstance(value, dict):
            flat |= {f"{name}.{key}": each for key, each in value.items()}
        else:
            flat[name] = value
    return {name: " ".join(map(str, keys)) if isinstance(keys, list) else keys for name, keys in flat.items()}


class Settings(Contract):
    hitl_mode: Mode = Mode.INTERACTIVE
    provider: str = ""
    """The provider of models that name none."""
    providers: dict[str, ProviderSettings] = Field(default_factory=dict)
    options: dict[str, JsonValue] = Field(default_factory=dict)
    """Defaults for every run."""
    sandbox: Sandbox = Field(default_factory=Sandbox)
    web: WebSettings = Field(default_factory=WebSettings)
    temporal: Temporal | None = None
    notify: tuple[str, ...] = ()
    """A command that gets each new gate and each ending as JSON on its input."""
    workflow_scripts: bool = False
    theme: str = ""
    language: Language | None = None
    """The reader's. Without it, the locale decides."""
    keys: Annotated[dict[str, str], BeforeValidator(_dotted)] = Field(default_factory=dict)
    """The console's keys, by the id of their action."""
    success_sample_rate: float = Field(default=0.1, ge=0, le=1)
    """The share of successful runs that are learned from."""
    observe_only: bool = False
    """Pitfalls are stored, and never used."""
    min_examples: PositiveInt = 3
    """How many runs must stand behind a role's confident pitfalls before new instructions are proposed."""
    _unused_keys: tuple[str, ...] = PrivateAttr(default=())
    _of_roles: dict[str, str] = PrivateAttr(default_factory=dict)

    def hiding(self, keys: Iterable[str]) -> "Settings":
        """Keys that no provider uses now, such as one that the environment overrides, are secret too."""
        hidden = self.model_copy()
        hidden._unused_keys = tuple(filter(None, keys))
        return hidden

    def guarding(self, variables: Iterable[str], environment: Mapping[str, str]) -> "Settings":
        """These variables too hold some role's secret."""
        guarded = self.model_copy()
        guarded._of_roles = self._of_roles | {name: environment.get(name, "").strip() for name in variables}
        return guarded

    @property
    def guarded(self) -> tuple[str, ...]:
        return tuple(self._of_roles)

    @property
    def default_provider(self) -> str:
        return self.provider or next(iter(self.providers), "")

    def choose(self, model: str = "") -> ModelChoice:
        """Resolves `model`, `provider/model` or nothing."""
        name, slash, rest = model.partition("/")
        if slash and name in self.providers:
            model = rest
        else:
            name = self.default_provider
        if name not in self.providers:
            raise NoModel(NO_MODEL)
        provider = self.providers[name]
        if not (model or provider.model):
            raise NoModel(
                phrase(
                    "No model is named for the provider {name}."
                    " Set AGENT_SQUAD_LLM_MODEL, give the provider a `model` in config.toml, or pass --model.",
                    name=name,
                )
            )
        return ModelChoice(name, provider.for_model(model or provider.model))

    def with_fallbacks(self, model: str = "") -> list[ModelChoice]:
        """The chosen model, and then those that stand in for it, in order."""
        first = self.choose(model)
        named = (f"{each}/" if each in self.providers else each for each in first.provider.fallback)
        return list({each.name: each for each in (first, *map(self.choose, named))}.values())

    @property
    def secrets(self) -> tuple[str, ...]:
        return (*self.own_secrets, *filter(None, self._of_roles.values()))

    @property
    def own_secrets(self) -> tuple[str, ...]:
        """Those that no role can ask for."""
        tables = [table for each in self.providers.values() for table in (each, *each.models.values())]
        keys = [*(each.api_key for each in tables), self.web.api_key, self.temporal and self.temporal.api_key]
        for each in tables:
            keys += [value for name, value in each.headers.items() if _SECRET_NAME.search(name)]
        used = (each.get_secret_value().removeprefix("Bearer ") for each in keys if each)
        return tuple(dict.fromkeys([*used, *self._unused_keys]))
