"""What is added to a script before it runs: `wf`, and marks that tell which line it has reached."""

import ast

# Defined in the sandbox, since an object of the host's would not survive a dump. The interpreter names no
# line when time or memory runs out, so each statement first tells `_at` its own. The host hears of it
# ever more seldom, in case the worker cannot be asked afterwards.
PRELUDE = """
import json as _json
_where = [1]
_times = {}
def _at(line):
    _where[0] = line
    times = _times[line] = _times.get(line, 0) + 1
    if times & (times - 1) == 0 or times % 16384 == 0:
        _tick(line)
def _end(value):
    return value if value is None or isinstance(value, str) else _json.dumps(value, ensure_ascii=False)
def _send(**message):
    return _host(_where[0], _json.dumps(message, ensure_ascii=False))
class _Workflow:
    def tool(self, name, args=None, **more):
        return _send(call="tool", name=name, args={**(args or {}), **more})
    def ask(self, question, options=(), default=None):
        return _send(call="ask", question=question, options=options, default=default)
    def artifact(self, path, content):
        return _send(call="artifact", path=path, content=content)
    def step(self, title):
        _send(call="step", title=title)
wf = _Workflow()
"""


def marked(source: str) -> str:
    """The script on the same lines, with `_at` before each simple statement and `_end` around its result."""
    tree = ast.parse(source)
    # The interpreter takes only fields in a class's body, and nothing before an import from the future.
    fields = {each for node in ast.walk(tree) if isinstance(node, ast.ClassDef) for each in node.body}
    future = (
        each.lineno for each in tree.body if isinstance(each, ast.ImportFrom) and each.module == "__future__"
    )
    preamble = max(future, default=0)
    insertions = [
        (node.lineno, node.col_offset, f"_at({node.lineno}); ")
        for node in ast.walk(tree)
        if isinstance(node, ast.stmt)
        and not {"body", "cases"} & set(node._fields)
        and node not in fields
        and node.lineno > preamble
    ]
    if tree.body and isinstance(last := tree.body[-1], ast.Expr):
        insertions.append((last.lineno, last.col_offset, "_end(("))
        insertions.append((last.end_lineno or 0, last.end_col_offset or 0, "))"))
    lines = source.encode().splitlines()
    # From the end, so that no insertion moves the next. At one place, the later one goes in first.
    insertions.sort(key=lambda each: each[:2])
    for line, column, text in reversed(insertions):
        lines[line - 1] = lines[line - 1][:column] + text.encode() + lines[line - 1][column:]
    return b"\n".join(lines).decode()
