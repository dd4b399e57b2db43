"""Decides whether a goal is simple enough for one role in one step. When in doubt, it is not."""

import re

from squad_core.model.options import EntryMode, Options
from squad_core.model.plans import Blueprint, RunRequest

_STAGES = re.compile(
    r"\b(?:research|investigate|report|compare|review|audit|analy[sz]e|design|implement|build|fix|plan|then)"
    r"|调研|研究|报告|对比|比较|评审|审查|分析|设计|实现|修复|规划|方案|然后|并且|之后",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"[.!?;](?=\s+\S)|[。！？；](?=\s*\S)|\n")
_SHORT_BYTES = 240


def triage(goal: str, request: RunRequest, options: Options, blueprint: Blueprint | None) -> EntryMode:
    if options.entry is not EntryMode.AUTO:
        return options.entry
    asked_for_more = (
        blueprint
        or request.project
        or options.topology
        or options.checks
        or options.participants
        or len(options.roles) > 1
    )
    short = len(goal.encode()) <= _SHORT_BYTES and len(_SENTENCE_END.findall(goal)) <= 1
    return EntryMode.DIRECT if short and not asked_for_more and not _STAGES.search(goal) else EntryMode.SQUAD
