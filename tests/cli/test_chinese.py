"""The command line in Chinese: how the language is chosen, and that no English sentence is left."""

import re
import subprocess
import sys

import pytest
from rich.cells import cell_len

from tests.cli.command_tree import every_command
from tests.gate_runs import PLANS

_ENGLISH = re.compile(r"(?<![\w./-])[A-Za-z][a-z']+(?: [a-z']+){2}(?![\w./-])|\b[A-Z][a-z]+: ")
"""Three words in a row, or a label."""
_COMMAND = re.compile(r"`[^`]*`|agent-squad [ -~]*")


def english_in(text):
    """Its lines that hold English, apart from commands to type."""
    return [line for line in text.splitlines() if _ENGLISH.search(_COMMAND.sub("", line))]


@pytest.fixture
def chinese(monkeypatch):
    monkeypatch.setenv("AGENT_SQUAD_LANG", "zh")


def test_english_is_noticed(cli):
    assert english_in(cli("runs", "list").out)
    assert english_in(cli("runs", "--help").out)


def test_every_help_page_is_chinese_and_fits_the_terminal(cli, chinese, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    for words, _ in every_command():
        page = cli(*words, "--help").out
        assert page.startswith(" ".join(["用法：agent-squad", *words])), words
        assert english_in(page) == [], words
        assert max(map(cell_len, page.splitlines())) <= 80, words
        assert not re.search(r"^ *[，。；：）]", page, re.MULTILINE), words


@pytest.mark.parametrize(
    ("line", "english", "zh"),
    [
        ("runs", "A command is missing.", "缺少命令。"),
        ("runs lst", "There is no command 'lst'. Did you mean 'list'?", "没有 'lst' 这个命令。"),
        ("run", "GOAL is missing.", "缺少 GOAL。"),
        ("runs stop 2", "--step is missing.", "缺少 --step。"),
        ("run a b", "Got an extra argument, 'b'.", "多了一个参数 'b'。"),
        ("run a --modl", "There is no option --modl. Did you mean --model?", "你是想用 --model 吗？"),
        ("run a -z", "There is no option -z.", "没有 -z 这个选项。"),
        ("run a --model", "--model needs a value.", "--model 需要一个值。"),
        ("run a --detach=1", "--detach takes no value.", "--detach 不接受值。"),
        ("runs fork 2 --at x", "--at takes a whole number.", "--at 应为整数。"),
        ("runs prune --older-than x", "--older-than takes a number.", "--older-than 应为数字。"),
        ("worker --slots 0", "--slots takes a number from 1 to 10000.", "--slots 应为 1 到 10000 之间的数。"),
    ],
)
def test_a_usage_error_names_its_cause_in_both_languages(cli, monkeypatch, line, english, zh):
    assert english in cli(*line.split()).err
    monkeypatch.setenv("AGENT_SQUAD_LANG", "zh")
    refused = cli(*line.split())
    assert (refused.code, refused.out, english_in(refused.err)) == (2, "", [])
    assert zh in refused.err


@pytest.mark.parametrize(
    ("variable", "setting", "locale", "usage"),
    [
        *((each, "en", "C", "用法") for each in ("zh", "ZH", " zh_CN.UTF-8", "zh-TW")),
        ("en_GB", "zh", "zh_CN.UTF-8", "Usage"),
        ("", "zh", "C", "用法"),
        ("", "en", "zh_CN.UTF-8", "Usage"),
        ("", "", "zh_CN.UTF-8", "用法"),
        ("", "", "fr_FR.UTF-8", "Usage"),
    ],
)
def test_the_variable_comes_before_the_setting_and_that_before_the_locale(
    cli, monkeypatch, tmp_path, variable, setting, locale, usage
):
    (tmp_path / "config.toml").write_text(setting and f'language = "{setting}"')
    monkeypatch.setenv("AGENT_SQUAD_LANG", variable)
    monkeypatch.setenv("LC_ALL", locale)
    assert cli("--data", tmp_path, "runs", "--help").out.startswith(usage)
    assert cli("runs", "list", "--help", f"--data={tmp_path}").out.startswith(usage)


def test_data_after_two_dashes_is_text_and_chooses_no_language(cli, tmp_path):
    (tmp_path / "config.toml").write_text('language = "zh"')
    assert cli("run", "--help", "--", f"--data={tmp_path}").out.startswith("Usage")


@pytest.mark.parametrize("value", ["fr", "cn", "zhuang"])
def test_an_unknown_language_is_refused(cli, monkeypatch, value):
    monkeypatch.setenv("AGENT_SQUAD_LANG", value)
    refused = cli("runs", "list")
    assert (refused.code, refused.out) == (2, "")
    assert f"AGENT_SQUAD_LANG is {value!r}. Set it to en or zh." in refused.err


def test_help_and_the_version_load_no_pydantic(chinese):
    script = (
        "import sys; from squad_tui.cli import main\n"
        "print([main([flag]) for flag in ('--help', '--version')], 'pydantic' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, encoding="utf-8")
    assert done.stdout.endswith("[0, 0] False\n"), done.stderr


def test_completion_is_installed_in_chinese(cli, chinese, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr("typer._completion_shared._get_shell_name", lambda: "bash")
    script = tmp_path / ".bash_completions/agent-squad.sh"
    assert cli("--install-completion") == (0, f"bash 的自动补全已安装到 {script}，新开终端后生效。\n", "")
    assert "_AGENT_SQUAD_COMPLETE" in script.read_text()


def test_a_run_from_start_to_export_shows_no_english(cli, chinese, tmp_path):
    said = [
        cli("role", "list"),
        cli("runs", "list"),
        cli("role", "add", "--role", "scout", "--name", "研究员", "--backend", "stub", "--keywords", "调研"),
        cli("run", "调研市场并产出报告"),
        cli("runs", "list"),
        cli("runs", "pending"),
        cli("runs", "steer", "2", "先看国内"),
        cli("runs", "blackboard", "2", "--set", "预算=5"),
        cli("runs", "export", "2", "--to", tmp_path / "early.html"),
        cli("runs", "respond", "2", "--choice", "nonsense"),
        cli("runs", "respond", "2", "--choice", "approve"),
        *(cli("runs", each, "2") for each in ("inspect", "events", "verify", "citations", "diff", "report")),
        cli("runs", "export", "2", "--to", tmp_path / "报告.html"),
        cli("runs", "prune", "--dry-run"),
        cli("runs", "rm", "2"),
        cli("runs", "inspect", "2"),
    ]
    text = "".join(each.out + each.err for each in said)
    assert english_in(text) == [], "\n".join(english_in(text))
    assert (tmp_path / "报告.html").exists()
    assert "步骤 work（研究员）已完成。" in text
    assert "work (研究员" in said[3].out and "派生自 研究员" in said[3].out
    head, row = said[4].out.splitlines()
    assert cell_len(head.partition("目标")[0]) == cell_len(row.partition("调研")[0])


def test_json_is_the_same_in_both_languages(cli, started, monkeypatch):
    waiting, ended = started(PLANS["quality_review"]), started(PLANS["confirmation"])
    cli("runs", "steer", ended, "Be brief")
    cli("runs", "respond", ended, "--choice", "approve")
    lines = [
        *(
            ("runs", name, run)
            for name in ("inspect", "events", "blackboard", "graph")
            for run in (waiting, ended)
        ),
        *(("runs", name, ended) for name in ("verify", "citations", "diff", "report")),
        *((group, "list") for group in ("runs", "role", "blueprint", "pitfalls")),
        ("runs", "pending"),
        ("runs", "prune", "--dry-run"),
    ]
    english = [cli(*line, "--json").json for line in lines]
    monkeypatch.setenv("AGENT_SQUAD_LANG", "zh")
    assert [cli(*line, "--json").json for line in lines] == english


def test_a_run_started_in_chinese_has_english_json_and_reads_in_english(cli, started, monkeypatch):
    monkeypatch.setenv("AGENT_SQUAD_LANG", "zh")
    run = started(PLANS["quality_review"])
    printed = [cli("runs", name, run, "--json").out for name in ("inspect", "events")]
    monkeypatch.setenv("AGENT_SQUAD_LANG", "en")
    printed += [cli("runs", name, run).out for name in ("inspect", "events")]
    assert re.findall("[\u4e00-\u9fff]+", "".join(printed)) == []
