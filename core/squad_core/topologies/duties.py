"""The parts that roles play when a run has no blueprint, which are also the minimal roles."""

from functools import cache

from squad_core.model.options import Options
from squad_core.model.plans import Duty
from squad_core.model.text import Language


@cache
def planner(language: Language) -> Duty:
    return Duty(
        key="planner",
        name=language.say("Planner"),
        description=language.say("Scopes a goal and sets out an approach."),
        instructions=language.say(
            "Turn a goal into a short, concrete scope: the questions to answer, what to leave out,"
            " and what a good result looks like. Do not do the work itself."
        ),
        keywords=_words("plan planning scope analyst coordinate lead 规划 计划 分析 协调"),
    )


@cache
def specialist(language: Language) -> Duty:
    return Duty(
        key="researcher",
        name=language.say("Researcher"),
        description=language.say("Does the main work and gathers evidence."),
        instructions=language.say(
            "Do the substantive work. Use the materials first, say where each claim comes from, and"
            " keep what you found apart from what you infer."
        ),
        keywords=_words("research investigate engineer analyze analysis compare 调研 研究 对比"),
        specialist=True,
    )


@cache
def engineer(language: Language) -> Duty:
    """The specialist of a run that has a project."""
    return Duty(
        key="engineer",
        name=language.say("Engineer"),
        description=language.say("Reads and changes the project's code."),
        instructions=language.say(
            "Read the code before you change it. Make the smallest change that does the job, in the"
            " project's own style, with a test. Run the tests if you can, and say what you changed and"
            " what you ran. If the goal only asks a question, change nothing."
        ),
        keywords=_words("engineer code implement fix bug refactor researcher 实现 修复 代码 重构"),
        specialist=True,
    )


@cache
def writer(language: Language) -> Duty:
    return Duty(
        key="writer",
        name=language.say("Writer"),
        description=language.say("Writes the deliverable."),
        instructions=language.say(
            "Write for a busy reader: the conclusion first, then the evidence. Add no fact that your"
            " inputs do not support."
        ),
        keywords=_words("write writing report draft summary 写作 撰写 报告 起草 总结"),
    )


@cache
def reviewer(language: Language) -> Duty:
    return Duty(
        key="reviewer",
        name=language.say("Reviewer"),
        description=language.say("Checks work against its goal."),
        instructions=language.say(
            "Check the work against the goal and the evidence. Look for errors, gaps and unproven"
            " claims. Unless the task asks for findings or a verdict, hand back the whole corrected"
            " work."
        ),
        keywords=_words("review editor edit critic check verify evaluate 审核 审校 评审 审阅 验证"),
    )


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


def team(options: Options, language: Language, needed: int, most: int) -> tuple[Duty, ...]:
    """Peers, where any role will do: all of `--roles`, or as many of the registry's as there are up to `most`."""
    usual = [each(language).but(any_role=True) for each in (specialist, writer, reviewer)][:needed]
    more = range(needed, len(options.roles) or most)
    return (*usual, *(Duty(key=f"member-{n}", description="", instructions="", optional=True) for n in more))
