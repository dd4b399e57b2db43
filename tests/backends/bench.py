"""A step's folder and an assignment for it, without an engine."""

from squad_core.backends.contract import Assignment
from squad_core.model.briefs import Brief
from squad_core.model.options import Options
from squad_core.model.roles import Role
from squad_core.model.settings import Settings
from squad_core.model.steps import Step
from squad_core.model.text import Language
from squad_core.secrets.redaction import Redactor
from squad_core.storage.checkpoints import Checkpoint
from squad_core.storage.step_log import LogTail, StepLog


class Bench:
    def __init__(self, root):
        self.root = root
        self.folder = root / "tasks" / "01_writer"
        self.materials = root / "context" / "materials_text"
        self.spent = []
        for folder in (self.folder / "inputs", self.materials):
            folder.mkdir(parents=True)
        (self.folder / "TASK.md").write_text("Write the 简报.")

    async def run(self, backend, role=None, **changes):
        log = StepLog(str(self.folder), Redactor([]))
        given = {
            "run_id": "r1",
            "run_path": str(self.root),
            "path": str(self.folder),
            "step": Step(id="draft"),
            "role": Role(key="writer", **role or {}),
            "attempt": 1,
            "turn": 0,
            "brief": "Write the 简报.",
            "brief_parts": Brief(goal="Write the 简报."),
            "instructions": "You write.",
            "template": "",
            "language": Language.EN,
            "placeholder": {},
            "project": None,
            "tree_place": str(self.root),
            "options": Options(),
            "settings": Settings(),
            "log": log,
            "checkpoint": Checkpoint(str(self.root), 1, 1),
            "reply": None,
            "spend": lambda model, usage: self.spent.append((model, usage)),
            "calls_left": lambda: 70 - len(self.spent),
            "granted": lambda wanted: False,
            "ask": None,
            "output_of": None,
            "will_resume": lambda: False,
            "clock": lambda: 0.0,
            "vet": lambda: "",
            "queued": lambda waiting: None,
        }
        try:
            return await backend(Assignment(**given | changes))
        finally:
            log.close()

    def logged(self, kind):
        return [line.text for line in LogTail(self.folder).read() if line.kind == kind]

    def read(self, name):
        return (self.folder / name).read_bytes().decode()
