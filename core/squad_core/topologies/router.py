"""router: a first step picks the branch. The `branches` field does the work, in any topology."""

from squad_core.model.options import Options
from squad_core.model.plans import Sketch
from squad_core.model.steps import Branch, Step, When
from squad_core.model.text import Language
from squad_core.topologies import duties
from squad_core.topologies.graph import Topology


class Router(Topology):
    summary = "A first step picks one branch, and the others are skipped."

    def sketch(self, options: Options, language: Language) -> Sketch:
        say = language.say
        router = duties.planner(language)
        routes = {
            "research": (duties.specialist(language), say("Find out")),
            "write": (duties.writer(language), say("Write")),
            "review": (duties.reviewer(language), say("Review")),
        }
        task = say(
            "Decide what kind of work the goal needs: research (finding something out), write"
            " (producing a text) or review (checking existing work). Do not do the work."
        )
        branches = [Branch(when=When(field="output", equals=name), then=(name,)) for name in routes]
        pick = Step(
            id="route",
            role=router.key,
            title=say("Pick the route"),
            task=task,
            branches=(*branches, Branch(then=("research",))),
        )
        work = say("Do what the goal asks, and hand back the whole result.")
        steps = [
            Step(id=name, role=duty.key, title=title, task=work, needs=("route",))
            for name, (duty, title) in routes.items()
        ]
        return Sketch(duties=(router, *(duty for duty, _ in routes.values())), steps=(pick, *steps))


TOPOLOGY = Router()
