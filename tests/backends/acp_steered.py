"""An ACP agent that works until it is steered or cancelled, and replies with all that it heard.

Like codex-acp, it refuses steering without a session id or a list of blocks, and a session that it does not
know. Its argument is the outcome that it gives steering, or `plain` for an agent without the extension.
"""

import json
import sys

OUTCOME = sys.argv[1]
STEERS = OUTCOME not in ("plain", "asks")
heard, turn, unowned_turn = [], None, False


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def refuse(code, message):
    send(id=got["id"], error={"code": code, "message": message})


def say(text):
    content = {"type": "text", "text": text}
    update = {"sessionUpdate": "agent_message_chunk", "content": content, "messageId": str(len(heard))}
    send(method="session/update", params={"sessionId": "s", "update": update})


def end(reason):
    global turn
    say(json.dumps(heard))
    send(id=turn, result={"stopReason": reason})
    turn = None


def steer():
    global unowned_turn
    if not (isinstance(params.get("sessionId"), str) and isinstance(params.get("prompt"), list)):
        return refuse(-32602, "Invalid params")
    if params["sessionId"] != "s" or OUTCOME == "error":
        return refuse(-32603, "Internal error")
    if OUTCOME == "injected":
        heard.append(["steering", params["prompt"][0]["text"]])
    elif OUTCOME != "failed":
        end("end_turn")
    opted_in = params.get("_meta") == {"steering": {"idleBehavior": "promptRequired"}}
    outcome = "startedNewTurn" if OUTCOME == "promptRequired" and not opted_in else OUTCOME
    unowned_turn = outcome == "startedNewTurn"
    send(id=got["id"], result={"outcome": outcome})
    return end("end_turn") if outcome == "injected" else None


prompts = 0
for line in sys.stdin:
    got = json.loads(line)
    params = got.get("params", {})
    match got.get("method"):
        case "initialize":
            meta = {"_meta": {"steering": {"supported": True}}} if STEERS else {}
            send(id=got["id"], result={"protocolVersion": 1, **meta})
        case "session/new":
            send(id=got["id"], result={"sessionId": "s"})
        case "session/prompt" if turn is not None or unowned_turn or params["sessionId"] != "s":
            refuse(-32600, "Invalid request")
        case "session/prompt":
            turn, text, prompts = got["id"], params["prompt"][0]["text"], prompts + 1
            if prompts > 1 or "was cut off" in text:
                heard.append(["prompt", text])
                end("end_turn")
            elif OUTCOME == "asks":
                options = [{"optionId": "yes", "name": "yes", "kind": "allow_once"}]
                asked = {"sessionId": "s", "toolCall": {"toolCallId": "1", "title": "rm"}, "options": options}
                send(id="ask", method="session/request_permission", params=asked)
            else:
                call = {
                    "sessionUpdate": "tool_call",
                    "toolCallId": "0",
                    "title": "Working.",
                    "status": "completed",
                }
                send(method="session/update", params={"sessionId": "s", "update": call})
        case "session/cancel":
            unowned_turn = False
            if turn is not None:
                heard.append(["cancel", ""])
                end("cancelled")
        case "_session/steering" if STEERS:
            steer()
        case None:
            heard.append([got["result"]["outcome"]["outcome"], ""])
            if heard[-1][0] == "selected":
                end("end_turn")
        case _ if "id" in got:
            refuse(-32601, "Method not found")
