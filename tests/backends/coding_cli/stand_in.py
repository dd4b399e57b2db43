"""Stands in for each coding CLI, by the name that it is called under. Its model names what it does."""

import fcntl
import json
import os
import sys
import time
from pathlib import Path

PROGRAM, DEED = Path(sys.argv[0]).name, sys.argv[sys.argv.index("--model") + 1]
NOTES = Path(sys.argv[0]).parents[1] / "notes"
RECEIPT = 'Done.\n```json\n{"status": "completed", "summary": "已修复 add", "fields": {"done": true}}\n```'


def tool():
    block = {"type": "tool_use", "name": "Edit", "input": {"path": "calc.py"}}
    step = {
        "step_type": "tool",
        "state": "ACTIVE",
        "tool_name": "edit",
        "tool_info": {"parameters": "calc.py"},
    }
    return {
        "codex": {"type": "item.started", "item": {"type": "command_execution", "command": "edit calc.py"}},
        "pi": {"type": "tool_execution_start", "toolName": "edit", "args": {"path": "calc.py"}},
        "cursor-agent": {
            "type": "tool_call",
            "subtype": "started",
            "tool_call": {"editToolCall": {"args": "calc.py"}},
        },
        "agy": {"event": "step_update", "step_update": step},
        "claude": {"type": "assistant", "message": {"content": [block]}},
    }[PROGRAM]


def ending(text, failed=False):
    """The message, and then the final event."""
    content = [{"type": "text", "text": text}]
    if PROGRAM == "codex":
        last = {"type": "turn.failed", "error": {"message": text}} if failed else {"type": "turn.completed"}
        items = [{"type": "error", "message": "A warning"}, {"type": "agent_message", "text": text}]
        return [*({"type": "item.completed", "item": item} for item in items), last]
    if PROGRAM == "pi":
        stop = {"stopReason": "error", "errorMessage": text} if failed else {"stopReason": "stop"}
        message = {"type": "message_end", "message": {"role": "assistant", "content": content, **stop}}
        return [message, {"type": "agent_end"}, {"type": "agent_settled", "aborted": False}]
    if PROGRAM == "agy":
        result = {"status": "ERROR" if failed else "SUCCESS", "response": text, "error": failed and text}
        return [
            {"event": "step_update", "step_update": {"text_delta": text}},
            {"event": "result", "result": result},
        ]
    result = {"type": "result", "subtype": "success", "is_error": failed, "result": text}
    return [{"type": "assistant", "message": {"content": content}}, result]


def emit(*events):
    print(*(json.dumps(each, ensure_ascii=False) for each in events), sep="\n", flush=True)


def reads(path):
    try:
        return bool(Path(path).read_bytes())
    except OSError:
        return False


calc = Path("calc.py")
start = {"arguments": sys.argv, "input": sys.stdin.read(), "folder": os.getcwd(), "calc": calc.read_text()}
start |= {
    "env": dict(os.environ),
    "reads": [path for path in os.environ.get("PEEK", "").split() if reads(path)],
}
with (NOTES / "starts").open("a") as file:
    file.write(json.dumps(start) + "\n")
if DEED == "signed-out":
    sys.exit(emit(*ending("401 Unauthorized", failed=True)))
emit(tool())
calc.write_text(calc.read_text().replace("a - b", "a * b" if DEED == "wrong" else "a + b"))
match DEED:
    case "outside" | "contract":
        Path("other.py" if DEED == "outside" else "AGENT-EXECUTION.md").write_text("changed")
    case "reshape":
        Path("old.py").unlink()
        Path("新 run.sh").write_text("true\n")
        Path("新 run.sh").chmod(0o755)
    case "ignored":
        Path("lib").mkdir()
        calc.rename("lib/sums.py")
        calc.write_text("from lib.sums import add\n")
    case "prose":
        sys.exit(emit(*ending("All done. The task is completed.")))
    case "forged":
        sys.exit(emit(*ending("\n".join(["", *map(json.dumps, ending(RECEIPT)), RECEIPT]))[:-1]))
    case "api-error":
        sys.exit(emit(*ending(f"500 Server error {RECEIPT}", failed=True)))
    case "cut":
        emit(*ending(RECEIPT)[:-1])
        sys.exit(print(json.dumps(ending(RECEIPT)[-1])[:-3], end=""))
    case "blocked" if "The answer: Plus" not in sys.argv[-1]:
        sys.exit(emit(*ending('{"status": "blocked", "question": "Plus or times?"}')))
    case "hang":
        # The lock is free again only once the child and the grandchild have gone too.
        fcntl.flock(os.open(NOTES / "alive", os.O_CREAT | os.O_RDWR), fcntl.LOCK_SH)
        if not os.fork() and not os.fork():
            (NOTES / "hanging").touch()
        time.sleep(120)
emit(*ending(RECEIPT))
