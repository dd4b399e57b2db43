"""A small ACP agent. It asks twice to run one command, and replies with what it was told."""

import json
import os
import sys

DEED = sys.argv[1]
KINDS = ["allow_always", "reject_always", *([] if DEED == "always" else ["allow_once", "reject_once"])]


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(kind, /, **fields):
    send(method="session/update", params={"sessionId": "s", "update": {"sessionUpdate": kind, **fields}})


def request(method, **params):
    send(id=method, method=method, params={"sessionId": "s", **params})
    return json.loads(input())


def ask():
    update("tool_call", toolCallId="1", title="Clean up", kind="execute", rawInput={"command": ["rm", "a b"]})
    options = [{"optionId": kind, "name": kind, "kind": kind} for kind in KINDS]
    reply = request("session/request_permission", toolCall={"toolCallId": "1"}, options=options)
    update("tool_call_update", toolCallId="1", status="completed", rawOutput="removed")
    return reply["result"]["outcome"].get("optionId", "cancelled")


offered = json.loads(input())
send(id=offered["id"], result={"protocolVersion": 1})
send(id=json.loads(input())["id"], result={"sessionId": "s"})
prompt = json.loads(input())
if DEED == "crash":
    sys.exit("It broke")
again = "was cut off" in prompt["params"]["prompt"][0]["text"]
update("agent_message_chunk", content={"type": "text", "text": "Looking first." if again else "Starting."})
if DEED == "files":
    said = [str(request("fs/read_text_file", path=os.path.abspath("TASK.md"))["error"]["code"])]
    said.append(str("true" in json.dumps(offered["params"].get("clientCapabilities"))))
else:
    said = [] if DEED == "max_tokens" else [ask(), ask()]
update("agent_message_chunk", content={"type": "text", "text": " ".join(said)}, messageId="last")
send(id=prompt["id"], result={"stopReason": DEED if DEED == "max_tokens" else "end_turn"})
sys.stdin.read()
