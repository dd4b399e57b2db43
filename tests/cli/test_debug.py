import logging
import warnings

from squad_core import Squad
from squad_core.model.errors import Notice
from squad_tui.cli import main


def test_an_internal_error_names_the_log_and_debug_prints_its_traceback(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(Squad, "resolve", lambda self, run: 1 / 0)
    monkeypatch.setattr(logging.getLogger("squad_core.tracebacks"), "handlers", [logging.NullHandler()])
    command = ["runs", "inspect", "any", "--data", str(tmp_path)]
    assert main(command) == 1
    said = capsys.readouterr().err
    assert "errors.log" in said and "Traceback" not in said
    assert "ZeroDivisionError" in (tmp_path / "errors.log").read_text()
    assert main([*command, "--debug"]) == 1
    assert "Traceback (most recent call last)" in capsys.readouterr().err


def test_only_a_notice_reaches_the_operator_and_other_warnings_are_logged(cli, data, monkeypatch):
    def runs(self, project=None):
        warnings.warn("for programmers", UserWarning, stacklevel=1)
        logging.Logger("a library").warning("also %s", "for them")
        warnings.warn("for you", Notice, stacklevel=1)
        return []

    data.mkdir(exist_ok=True)
    monkeypatch.setattr("squad_core.squad.Squad.runs", runs)
    assert cli("runs", "list").err == "Warning: for you\n"
    logged = (data / "errors.log").read_text()
    assert "for programmers" in logged and "a library: also for them" in logged and "for you" not in logged
