import pytest

from squad_core.config.settings_file import load_settings
from squad_core.llm.client import Model
from squad_core.llm.errors import NoAccess
from squad_core.llm.prices import facts_of
from squad_core.model.errors import InvalidInput

FILE = """
[providers.main]
kind = "OpenAI"
api_key_env = "MAIN_KEY"
model = "gpt-5"
input_price = 7
output_price = 70
temperature = 0.5
headers = {X-Team = "north", X-Api-Key = "a-second-secret"}

[providers.main.models."gpt-4.1"]
temperature = 0
context_tokens = 5000
api_key_env = "OTHER_KEY"
headers = {X-Team = "south"}
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setenv("MAIN_KEY", "the-main-key")
    monkeypatch.setenv("OTHER_KEY", " the-other-key\n")

    def load(text=FILE):
        (tmp_path / "config.toml").write_text(text)
        return load_settings(tmp_path)

    return load


@pytest.mark.parametrize(
    ("address", "kind"),
    [
        ("https://api.openai.com/v1", "openai"),
        ("https://API.anthropic.com:443/v1/", "anthropic"),
        ("https://north.openai.azure.com/openai/v1", "azure"),
        ("https://api.deepseek.com", "deepseek"),
        ("https://api.moonshot.ai/v1", "moonshot"),
        ("http://localhost:11434/v1", "ollama"),
        ("https://api.openai.com.example.org/v1", "compatible"),
        ("http://127.0.0.1:8080/v1", "compatible"),
    ],
)
def test_with_no_kind_the_host_decides(load, address, kind):
    assert load(f'[providers.p]\nbase_url = "{address}"').providers["p"].kind == kind


def test_a_kind_alone_gives_the_address_and_gets_no_key_from_the_file(load, monkeypatch):
    monkeypatch.setenv("AGENT_SQUAD_LLM_KIND", "Anthropic")
    provider = load().choose("m").provider
    assert (provider.base_url, provider.api_key) == ("https://api.anthropic.com/v1", None)


def test_a_models_table_is_laid_over_its_providers(load):
    settings = load()
    own, other = settings.choose().provider, settings.choose("main/gpt-4.1").provider
    assert [(each.temperature, each.api_key.get_secret_value()) for each in (own, other)] == [
        (0.5, "the-main-key"),
        (0, "the-other-key"),
    ]
    assert {name: value.get_secret_value() for name, value in other.headers.items()} == {
        "X-Team": "south",
        "X-Api-Key": "a-second-secret",
    }
    assert set(settings.secrets) == {"the-main-key", "the-other-key", "a-second-secret"}


def test_a_providers_price_is_for_its_own_model_only(load, monkeypatch):
    monkeypatch.setenv("AGENT_SQUAD_LLM_MODEL", "gpt-4.1")
    listed, own = (facts_of(load().choose(each).provider) for each in ("", "gpt-5"))
    assert (listed.input_price, listed.output_price, listed.context_tokens) == (2, 8, 5000)
    assert (own.input_price, own.output_price, own.context_tokens) == (7, 70, 400_000)


async def test_a_key_variable_that_is_not_set_is_named_when_it_is_needed(load, monkeypatch):
    monkeypatch.delenv("MAIN_KEY")
    with pytest.raises(NoAccess, match="MAIN_KEY is not set"):
        Model([load().choose()])


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ('kind = "opnai"', "kind"),
        ('kind = "azure"', "openai.azure.com"),
        ('model = "m"', "base_url"),
        ('kind = "openai"\nfallback = ["q/m"]', "fallback 'q/m'"),
        ('kind = "openai"\napi_key_env = "sk-pasted-key"', "never its value"),
        ('kind = "openai"\nheaders = {X = "a\\nb"}', "line break"),
        ('kind = "openai"\n[providers.p.models.m]\ntemprature = 1', "Did you mean 'temperature'"),
    ],
)
def test_a_wrong_setting_is_named(load, lines, said):
    with pytest.raises(InvalidInput, match=said):
        load(f"[providers.p]\n{lines}")
