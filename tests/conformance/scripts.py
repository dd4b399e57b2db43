"""Scripted parts that several topologies' tests share."""

import json

from tests.runs import blueprint, scripted, step

FINDINGS = {
    "a.py:1": ("low", "PASS"),
    "b.py:2": ("high", "FAIL"),
    "c.py:3": ("Critical", "PASS"),
    "d.py:4": ("medium", "PARTIAL"),
    "e.py:5": ("odd", "FAIL"),
}


def decision(action, **fields):
    return f"I have decided [after thought]:\n```json\n{json.dumps({'action': action, **fields})}\n```"


def found(*locations):
    items = [
        {"location": each, "issue": f"Fault at {each}", "severity": FINDINGS[each][0]} for each in locations
    ]
    return f"See [1]. {json.dumps([*items, {'location': 'x', 'issue': ' '}])} That is all."


FINDERS = [found("a.py:1", "b.py:2"), found("b.py:2", "c.py:3"), found("d.py:4", "e.py:5", "a.py:1")]


def verifier():
    reply = None
    for location, (_, verdict) in FINDINGS.items():
        reply = {"when": location, "output": f"I looked.\n**VERDICT: {verdict}**\n", "otherwise": reply}
    return scripted("checker", reply)


def review_plan(finders=FINDERS, checker=None):
    steps = [step(f"find-{number}", "finder") for number in range(len(finders))]
    return blueprint(steps, scripted("finder", *finders), checker or verifier())
