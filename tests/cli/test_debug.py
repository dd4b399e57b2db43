import logging

from squad_core import Squad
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
