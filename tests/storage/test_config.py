from concurrent.futures import ThreadPoolExecutor

import pytest

from squad_core.config.settings_file import data_directory, load_settings, save_setting
from squad_core.model.errors import InvalidInput

FILE = """# 我的设置
theme = "dark"  # at night

[providers.home]
base_url = "http://a/v1"
api_key = "s3cret"
"""


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path):
    for name in ("DATA", "LLM_BASE_URL", "LLM_API_KEY", "LLM_MODEL"):
        monkeypatch.setenv(f"AGENT_SQUAD_{name}", " ")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)


@pytest.fixture
def config(tmp_path):
    (tmp_path / "config.toml").write_text(FILE)
    return tmp_path / "config.toml"


def test_the_flag_beats_the_variable_which_beats_the_default(tmp_path, monkeypatch):
    assert data_directory(None).name == "agent-squad"
    monkeypatch.setenv("AGENT_SQUAD_DATA", "~/from-variable")
    assert data_directory(None) == tmp_path / "from-variable"
    monkeypatch.chdir(tmp_path)
    assert data_directory("a/b") == tmp_path / "a/b"
    assert (tmp_path / "a/b").stat().st_mode & 0o777 == 0o700


def test_a_file_is_no_data_directory(config):
    with pytest.raises(InvalidInput, match="is a file"):
        data_directory(config)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_a_file_from_windows_reads_the_same(config, encoding):
    clean = load_settings(config.parent)
    config.write_bytes(FILE.replace("\n", "\r\n").encode(encoding))
    assert load_settings(config.parent) == clean
    assert clean.secrets == ("s3cret",)


def test_an_address_from_the_environment_never_gets_the_files_key(config, monkeypatch):
    monkeypatch.setenv("AGENT_SQUAD_LLM_BASE_URL", "http://b/v1")
    monkeypatch.setenv("AGENT_SQUAD_LLM_MODEL", "m")
    name, provider = load_settings(config.parent).choose()
    assert (name, provider.base_url, provider.api_key, provider.model) == ("env", "http://b/v1", None, "m")


def test_a_model_or_key_alone_overrides_the_default_provider(config, monkeypatch):
    monkeypatch.setenv("AGENT_SQUAD_LLM_MODEL", "m")
    monkeypatch.setenv("AGENT_SQUAD_LLM_API_KEY", "other\n")
    settings = load_settings(config.parent)
    assert (settings.choose().provider_name, settings.choose().model) == ("home", "m")
    assert settings.secrets == ("other", "s3cret")


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ('them = "x"', "Did you mean 'theme'"),
        ("[options]\nmax_paralel = 2", "Did you mean 'max_parallel'"),
        (FILE + 'modle = "m"', "Did you mean 'model'"),
        ('provider = "hom"\n' + FILE, "Did you mean 'home'"),
        (FILE.replace('"s3cret"', "s3cret"), "line 6"),
        (FILE.replace("s3cret", "s3cret…"), "Copy the key again"),
        (FILE.replace("http://a/v1", "s3cret"), "base_url should be an http"),
        (FILE.replace("http://a/v1", "http://a:s3cret/v1"), "base_url should be an http"),
    ],
)
def test_a_mistake_is_named_without_the_key(config, text, why):
    config.write_text(text)
    with pytest.raises(InvalidInput, match=why) as raised:
        load_settings(config.parent)
    assert "s3cret" not in str(raised.value)


def test_saving_keeps_the_rest_of_the_file(config):
    save_setting(config.parent, ("theme",), "light")
    assert config.read_text() == FILE.replace("dark", "light")
    assert config.stat().st_mode & 0o777 == 0o600
    save_setting(config.parent, ("providers", "new"), {"base_url": "https://c/v1", "api_key": None})
    save_setting(config.parent, ("provider",), "new")
    save_setting(config.parent, ("providers", "home", "api_key"), None)
    settings = load_settings(config.parent)
    assert (settings.choose("m").provider.base_url, settings.secrets) == ("https://c/v1", ())


@pytest.mark.parametrize("path", [("hitl_mode",), ("options", "max_parallel"), ("theme", "inner")])
def test_a_bad_value_is_not_saved(config, path):
    with pytest.raises(InvalidInput):
        save_setting(config.parent, path, "nonsense")
    assert config.read_text() == FILE


def test_saves_at_the_same_time_are_all_kept(tmp_path):
    with ThreadPoolExecutor() as pool:
        list(
            pool.map(
                lambda name: save_setting(tmp_path, ("providers", name, "base_url"), "http://a"), "abcdef"
            )
        )
    assert sorted(load_settings(tmp_path).providers) == list("abcdef")
