"""The four general roles on offer when the registry is empty."""

from squad_core.model import duties
from squad_core.model.roles import Role, Source
from squad_core.model.text import Language


def minimal_roles(language: Language) -> tuple[Role, ...]:
    """One for each usual duty. They name no backend, so they take the run's."""
    named = (
        (duties.planner(language), language.say("Planner", "规划者")),
        (duties.specialist(language), language.say("Researcher", "研究员")),
        (duties.writer(language), language.say("Writer", "撰稿人")),
        (duties.reviewer(language), language.say("Reviewer", "审阅者")),
    )
    return tuple(
        Role(
            key=duty.key,
            name=name,
            description=duty.description,
            instructions=duty.instructions,
            keywords=duty.keywords,
            source=Source.MINIMAL,
        )
        for duty, name in named
    )
