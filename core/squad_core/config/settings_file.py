"""Finds the data directory, and reads and changes its config.toml."""

import fcntl
import os
import tomllib
from collections.abc import Iterator, MutableMapping
from contextlib import suppress
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

from pydantic import JsonValue, SecretStr

from squad_core.config.location import CONFIG as CONFIG
from squad_core.config.location import data_path, require_writable
from squad_core.files import disk
from squad_core.files.user_files import read_text, shown
from squad_core.locales import phrase
from squad_core.model.contract import parse
from squad_core.model.errors import InvalidInput, StorageError, cause_of, suggest
from squad_core.model.options import Options
from squad_core.model.providers import ModelSettings, ProviderSettings
from squad_core.model.settings import ENV_PROVIDER, Settings
from squad_core.model.web import WebSettings

TOKENS = {"token": "AGENT_SQUAD_TOKEN", "agent-token": "AGENT_SQUAD_AGENT_TOKEN"}
"""The operator's and the agents': each one's file, and the variable that takes its place."""
_KIND, _BASE_URL, _API_KEY, _MODEL = (
    f"AGENT_SQUAD_LLM_{name}" for name in ("KIND", "BASE_URL", "API_KEY", "MODEL")
)
_Keyed = TypeVar("_Keyed", ModelSettings, ProviderSettings, WebSettings)
_ELSEWHERE = phrase("Choose another with --data or AGENT_SQUAD_DATA.")


def data_directory(given: Path | str | None) -> Path:
    """The absolute path of the data directory, which is created, private to the user, if it is missing."""
    data = data_path(given)
    where = phrase("The data directory {data}", data=shown(data))
    try:
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError) as error:
        raise InvalidInput(
            phrase("{where} is a file, or lies under one. {elsewhere}", where=where, elsewhere=_ELSEWHERE)
        ) from error
    except OSError as error:
        raise StorageError(
            phrase(
                "{where} cannot be created: {cause}. {elsewhere}",
                where=where,
                cause=cause_of(error),
                elsewhere=_ELSEWHERE,
            )
        ) from error
    if not os.access(data, os.R_OK | os.X_OK):
        raise StorageError(phrase("{where} cannot be read. {elsewhere}", where=where, elsewhere=_ELSEWHERE))
    return data.resolve()


def load_settings(data: Path) -> Settings:
    """config.toml, with the environment laid over it."""
    file = data / CONFIG
    settings = _settings_in(_text_of(file), shown(file))
    kind, base_url, key, model = map(_variable, (_KIND, _BASE_URL, _API_KEY, _MODEL))
    providers = dict(settings.providers)
    if kind or base_url:
        # A key from the file belongs to the file's address, and is never sent to this one.
        settings = settings.but(provider=ENV_PROVIDER)
        given = {"kind": kind, "base_url": base_url and _address(base_url, _BASE_URL)}
        providers[ENV_PROVIDER] = parse(
            ProviderSettings, given, phrase("{kind} and {base_url}", kind=_KIND, base_url=_BASE_URL)
        )
    default = settings.provider or next(iter(providers), "")
    if provider := providers.get(default):
        providers[default] = provider.with_default_model(model or provider.model).but(
            api_key=_key(key, _API_KEY) or provider.api_key
        )
    addresses = [settings.web.base_url, *(each.base_url for each in providers.values())]
    passwords = [urlsplit(each).password or "" for each in addresses]
    return settings.but(providers=providers).hiding([*settings.secrets, key, *passwords, *_tokens(data)])


def _tokens(data: Path) -> Iterator[str]:
    """The server's tokens. A file that cannot be read is passed over here, since the server reports it."""
    for name, variable in TOKENS.items():
        yield _variable(variable)
        with suppress(InvalidInput):
            yield _text_of(data / name).strip()


def save_setting(data: Path, path: tuple[str, ...], value: JsonValue) -> None:
    """Sets one value, or removes it if `value` is None. The rest of the file stays as it was written."""
    require_writable(data)
    file = Path(os.path.realpath(data / CONFIG))
    try:
        lock = os.open(data, os.O_RDONLY)
        try:
            # Two consoles may save at once, and neither may undo the other.
            fcntl.flock(lock, fcntl.LOCK_EX)
            text = _edited(_text_of(file), path, value, shown(file))
            _settings_in(text, shown(file))
            disk.replace(str(file), text.encode(), sync=True)
            disk.sync_file(str(file.parent))
        finally:
            os.close(lock)
    except OSError as error:
        raise StorageError(
            phrase(
                "{file} cannot be written: {cause}. Nothing changed.", file=shown(file), cause=cause_of(error)
            )
        ) from error


def _edited(text: str, path: tuple[str, ...], value: JsonValue, where: str) -> str:
    import tomlkit.exceptions

    _toml(text, where)
    document = tomlkit.parse(text)
    table: MutableMapping[str, object] = document
    for name in path[:-1]:
        if name not in table:
            if value is None:
                return text
            table[name] = {}
        inner = table[name]
        if not isinstance(inner, MutableMapping):
            raise InvalidInput(
                phrase(
                    "{where}: {name} is not a table, so {path} cannot be set.",
                    where=where,
                    name=name,
                    path=".".join(path),
                )
            )
        table = inner
    try:
        if value is None:
            table.pop(path[-1], None)
        else:
            table[path[-1]] = _without_nulls(value)
    except tomlkit.exceptions.ConvertError as error:
        raise InvalidInput(
            phrase("{path} has a null in a list, which TOML cannot hold.", path=".".join(path))
        ) from error
    return document.as_string()


def _without_nulls(value: JsonValue) -> JsonValue:
    if isinstance(value, dict):
        return {name: _without_nulls(inner) for name, inner in value.items() if inner is not None}
    return value


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _text_of(file: Path) -> str:
    return read_text(file) if os.path.lexists(file) else ""


def _toml(text: str, where: str) -> object:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InvalidInput(
            phrase("{where} is not valid TOML: {error}. Mend it there.", where=where, error=error)
        ) from error
    except RecursionError as error:
        raise InvalidInput(
            phrase("{where} nests its values too deeply. Flatten them.", where=where)
        ) from error


def _settings_in(text: str, where: str) -> Settings:
    settings = parse(Settings, _toml(text, where), where)
    if settings.options:
        parse(Options, settings.options, phrase("{where}, under [options]", where=where))
    if settings.provider not in ("", ENV_PROVIDER, *settings.providers):
        hint = suggest(settings.provider, settings.providers)
        raise InvalidInput(
            phrase(
                "{where}: provider names none of the [providers.NAME] tables. {hint}", where=where, hint=hint
            )
        )
    providers = {}
    for name, each in settings.providers.items():
        table = f"{where}: providers.{name}"
        _check_fallbacks(each, settings, table)
        providers[name] = with_key(each, table).but(
            base_url=_address(each.base_url, f"{table}.base_url"),
            models={model: with_key(own, f"{table}.models.{model}") for model, own in each.models.items()},
        )
    web = with_key(settings.web, f"{where}: web")
    base_url = web.base_url and _address(web.base_url, f"{where}: web.base_url")
    return settings.but(providers=providers, web=web.but(base_url=base_url))


def with_key(table: _Keyed, where: str) -> _Keyed:
    """The table, with the key from the variable that its `api_key_env` names, if that is set."""
    if table.api_key_env and (named := _key(_variable(table.api_key_env), table.api_key_env)):
        return table.but(api_key=named)
    if table.api_key:
        return table.but(api_key=_key(table.api_key.get_secret_value(), f"{where}.api_key"))
    return table


def _check_fallbacks(provider: ProviderSettings, settings: Settings, where: str) -> None:
    """Refuses a fallback that names no provider, which would otherwise show only in an outage."""
    for named in (each for table in (provider, *provider.models.values()) for each in table.fallback):
        name, _, model = named.partition("/")
        if name not in settings.providers or not (model or settings.providers[name].model):
            raise InvalidInput(
                phrase(
                    "{where}: the fallback {named!r} should be PROVIDER/MODEL. {hint}",
                    where=where,
                    named=named,
                    hint=suggest(name, settings.providers),
                )
            )


def _address(url: str, where: str) -> str:
    """The error leaves the value out: it may hold a password, or be a key pasted in the wrong place."""
    url = url.strip()
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or " " in url or not url.isprintable():
        raise InvalidInput(
            phrase("{where} should be an http:// or https:// address, such as https://HOST/v1.", where=where)
        )
    return url


def _key(key: str, where: str) -> SecretStr | None:
    key = key.strip()
    if not (key.isascii() and key.isprintable()):
        raise InvalidInput(
            phrase("{where} has a line break or a character outside ASCII. Copy the key again.", where=where)
        )
    return SecretStr(key) if key else None
