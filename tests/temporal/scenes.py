"""Steps that show how often they ran, and that wait until a test lets them end."""

from pathlib import Path

from squad_core.storage.step_log import LogTail
from tests.model_server import MODEL
from tests.runs import blueprint, step

WORKER_KEY = "the-key-of-the-workers"


class Held:
    def __init__(self, tmp_path):
        self._tally, self._release = tmp_path / "tally", tmp_path / "release"
        self.script = (
            f"echo $$ >> {self._tally}; echo 'under way'; until [ -e {self._release} ]; do sleep 0.02; done;"
            " echo 'all done'"
        )

    def job(self, role=(), **fields):
        worker = {"key": "worker", "backend": "command", "command": ["sh", "-c", self.script], **dict(role)}
        return blueprint([step("a", **fields)], worker)

    @property
    def starts(self):
        return [int(pid) for pid in self._tally.read_text().split()] if self._tally.exists() else []

    def release(self):
        self._release.touch()


def log_of(squad, run_id, folder="tasks/01_worker"):
    return "".join(line.text for line in LogTail(Path(squad.folder(run_id), folder), 10**8).read())


def provider(server):
    return f'[providers.own]\nbase_url = "{server.url}"\nmodel = "{MODEL}"\napi_key = "{WORKER_KEY}"\n'
