"""One model call that says why an attempt failed, and what to do differently."""

from collections.abc import Sequence

from squad_core.llm.client import Model
from squad_core.llm.messages import System, User
from squad_core.model.text import excerpt

_RULES = (
    "An agent's attempt at a task failed. In at most five sentences, say what went wrong and what it should do"
    " differently. Do not do the task. Never advise changing or getting around a check. Use the task's language."
)


async def diagnose(model: Model, task: str, output: str, failure: str, earlier: Sequence[str]) -> str:
    sections = [
        ("The task", excerpt(task, 3000)),
        ("Earlier failures and advice", excerpt("\n\n".join(earlier), 3000)),
        ("The attempt's output", excerpt(output, 4000)),
        ("How it failed", excerpt(failure, 6000)),
    ]
    text = "\n\n".join(f"## {title}\n\n{body}" for title, body in sections if body)
    reply = await model.ask([System.of(_RULES), User.of(text)])
    return excerpt(reply.text.strip(), 2000)
