"""The command that installs a missing extra is one that pip takes."""

import json
import shlex

import pytest

from squad_core import extras


@pytest.mark.parametrize(
    ("url", "wanted"),
    [
        ("file:///src/squad", "git+file://localhost/src/squad@abc"),
        ("https://example.com/squad.git", "git+https://example.com/squad.git@abc"),
    ],
)
def test_a_repository_is_named_with_a_host(tmp_path, monkeypatch, url, wanted):
    (record := tmp_path / "squad_tui-1.dist-info").mkdir()
    origin = {"url": url, "vcs_info": {"vcs": "git", "commit_id": "abc"}}
    (record / "direct_url.json").write_text(json.dumps(origin))
    monkeypatch.syspath_prepend(tmp_path)
    assert shlex.split(extras.remedy("a2a"))[-1] == f"squad-tui[a2a] @ {wanted}"
