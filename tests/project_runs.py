"""Runs that change a project, or wait at a gate on one."""

from tests.repositories import repository
from tests.runs import blueprint, run, scripted, step

_EDITOR = {
    "key": "worker",
    "backend": "command",
    "command": ["sh", "-c", 'echo "$AGENT_SQUAD_RUN" >> "$AGENT_SQUAD_PROJECT/a.txt"; echo Done'],
}
EDITS = blueprint([step("edit")], _EDITOR, key="edits")
ASKS = blueprint([step("ask", requires_approval=True)], scripted("worker"), key="asks")
PLAIN = blueprint([step("say")], key="plain")


def project(folder):
    return repository(folder, {"a.txt": "old\n", "src/b.txt": "b\n"})


async def patched(squad, path, goal="Edit it"):
    done = await run(squad, EDITS, goal, project=path)
    assert done.status == "completed" and done.patch
    return done
