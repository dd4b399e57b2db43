"""Short ways to write workflows and run them."""

import json
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "plugins" / "example"
BRIEF = "All is well.\n核对标记：P4"


def card(id, title="Hello", **fields):
    return {"id": id, "kind": "card", "title": title, **fields}


def tool(id, name, **args):
    return {"id": id, "kind": "tool", "tool": name, "args": args}


def prompt(id, text="Write.", **fields):
    return {"id": id, "kind": "prompt", "prompt": text, **fields}


def save(data, *steps, key="flow", **fields):
    (data / "workflows.d").mkdir(parents=True, exist_ok=True)
    (data / "workflows.d" / f"{key}.json").write_text(json.dumps({"key": key, "steps": steps, **fields}))


def allow_scripts(data):
    data.mkdir(exist_ok=True)
    (data / "config.toml").write_text("workflow_scripts = true\n")


def save_script(data, source, **fields):
    allow_scripts(data)
    save(data, {"id": "s", "kind": "script", "source": source, **fields})


async def play(squad, inputs=None, key="flow", **options):
    return await squad.wait(await squad.start_workflow(key, inputs, **options))


def briefing_model(request):
    if "# workflow-critic" not in request.text:
        return BRIEF
    return json.dumps({"score": int(BRIEF in request.text)})
