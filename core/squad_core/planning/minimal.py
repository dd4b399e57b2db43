"""The four general roles on offer when the registry is empty."""

from squad_core.model.roles import Role, Source
from squad_core.model.text import Language


def minimal_roles(language: Language) -> tuple[Role, ...]:
    """They name no backend, so they take the run's."""
    say = language.say
    return (
        Role(
            key="planner",
            name=say("Planner", "规划者"),
            description=say("Scopes a goal and divides the work.", "界定目标范围并拆分工作。"),
            instructions=say(
                "Turn the goal into a short plan: what is in scope, what is not, the questions to answer,"
                " and how to tell that the work is done. State your assumptions.",
                "把目标整理成简短的计划：做什么、不做什么、要回答哪些问题、怎样才算完成。写明你的假设。",
            ),
            keywords=("plan", "scope", "coordinate", "lead", "规划", "计划", "范围", "拆解", "协调"),
            source=Source.MINIMAL,
        ),
        Role(
            key="researcher",
            name=say("Researcher", "研究员"),
            description=say("Gathers evidence and analyzes it.", "收集证据并加以分析。"),
            instructions=say(
                "Answer the task's questions from the materials and inputs. Give the source of each claim,"
                " keep evidence apart from inference, and say what you could not find out.",
                "依据材料和输入回答任务中的问题。每个论断都注明出处，区分证据与推断，并说明哪些没能查清。",
            ),
            keywords=(
                "research",
                "analyze",
                "analysis",
                "investigate",
                "compare",
                "调研",
                "研究",
                "分析",
                "对比",
            ),
            source=Source.MINIMAL,
        ),
        Role(
            key="writer",
            name=say("Writer", "撰稿人"),
            description=say("Writes the deliverable.", "撰写交付物。"),
            instructions=say(
                "Write the deliverable from your inputs, conclusion first, in plain words. Follow the"
                " template if there is one. Keep the sources, and add no fact that the inputs lack.",
                "根据输入撰写交付物，结论在前，语言平实。有模板就按模板写。保留出处，不添加输入中没有的事实。",
            ),
            keywords=("write", "draft", "report", "summary", "撰写", "写作", "起草", "报告", "总结"),
            source=Source.MINIMAL,
        ),
        Role(
            key="reviewer",
            name=say("Reviewer", "审阅者"),
            description=say("Finds and corrects mistakes.", "发现并纠正错误。"),
            instructions=say(
                "Check the work against the goal and its sources for errors, omissions and unsupported"
                " claims. Unless the task asks for findings or a verdict, hand back the whole corrected"
                " work, not remarks about it.",
                "对照目标和出处检查错误、遗漏和缺少依据的论断。除非任务要求给出问题清单或结论，"
                "否则交回修正后的完整成果，而不是审阅意见。",
            ),
            keywords=(
                "review",
                "check",
                "verify",
                "evaluate",
                "审阅",
                "审核",
                "审查",
                "评审",
                "校对",
                "验证",
            ),
            source=Source.MINIMAL,
        ),
    )
