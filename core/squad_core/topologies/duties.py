"""The parts that roles play when a run has no blueprint, which are also the minimal roles."""

from functools import cache

from squad_core.model.options import Options
from squad_core.model.plans import Duty
from squad_core.model.text import Language


@cache
def planner(language: Language) -> Duty:
    return Duty(
        key="planner",
        description=language.say("Scopes a goal and sets out an approach.", "界定目标范围并确定做法。"),
        instructions=language.say(
            "Turn a goal into a short, concrete scope: the questions to answer, what to leave out, and what a"
            " good result looks like. Do not do the work itself.",
            "把目标整理成简短、具体的范围：要回答的问题、不做的事、好结果的标准。不要动手做具体工作。",
        ),
        keywords=(
            "plan",
            "planning",
            "scope",
            "analyst",
            "coordinate",
            "lead",
            "规划",
            "计划",
            "分析",
            "协调",
        ),
    )


@cache
def specialist(language: Language) -> Duty:
    return Duty(
        key="researcher",
        description=language.say("Does the main work and gathers evidence.", "完成主要工作并收集证据。"),
        instructions=language.say(
            "Do the substantive work. Use the materials first, say where each claim comes from, and keep what"
            " you found apart from what you infer.",
            "完成实质性工作。优先使用材料，注明每个结论的来源，把查到的事实和自己的推断分开。",
        ),
        keywords=(
            "research",
            "investigate",
            "engineer",
            "analyze",
            "analysis",
            "compare",
            "调研",
            "研究",
            "对比",
        ),
        specialist=True,
    )


@cache
def writer(language: Language) -> Duty:
    return Duty(
        key="writer",
        description=language.say("Writes the deliverable.", "撰写交付物。"),
        instructions=language.say(
            "Write for a busy reader: the conclusion first, then the evidence. Add no fact that your inputs"
            " do not support.",
            "为忙碌的读者写作：先给结论，再给证据。不要加入输入中没有依据的事实。",
        ),
        keywords=("write", "writing", "report", "draft", "summary", "写作", "撰写", "报告", "起草", "总结"),
    )


@cache
def reviewer(language: Language) -> Duty:
    return Duty(
        key="reviewer",
        description=language.say("Checks work against its goal.", "对照目标检查成果。"),
        instructions=language.say(
            "Check the work against the goal and the evidence. Look for errors, gaps and unproven claims."
            " Unless the task asks for findings or a verdict, hand back the whole corrected work.",
            "对照目标和证据检查成果，找出错误、遗漏和没有依据的说法。除非任务要求给出问题清单或结论，否则交回修正后的完整成果。",
        ),
        keywords=(
            "review",
            "editor",
            "edit",
            "critic",
            "check",
            "verify",
            "evaluate",
            "审核",
            "审校",
            "评审",
            "审阅",
            "验证",
        ),
    )


def team(options: Options, language: Language, needed: int, most: int) -> tuple[Duty, ...]:
    """Peers, where any role will do: all of `--roles`, or as many of the registry's as there are up to `most`."""
    usual = [each(language).but(any_role=True) for each in (specialist, writer, reviewer)][:needed]
    more = range(needed, len(options.roles) or most)
    return (*usual, *(Duty(key=f"member-{n}", description="", instructions="", optional=True) for n in more))
