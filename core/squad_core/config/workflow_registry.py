"""The workflows of a data directory: the files in workflows.d, and those that plugins brought."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from squad_core.config.registry import Definitions, Registry, is_definition
from squad_core.files.paths import file_identity
from squad_core.files.user_files import read_definition, read_text, shown
from squad_core.locales import join, phrase
from squad_core.model.contract import parse
from squad_core.model.errors import InvalidInput, NotFound, cause_of, suggest
from squad_core.workflows.definitions import Plugin, ScriptStep, Workflow


class Workflows:
    """Finds, reads and checks workflows. `check` raises InvalidInput for a workflow that could not run."""

    def __init__(self, data: Path, check: Callable[[Workflow], object]) -> None:
        self._folder, self._check = data / "workflows.d", check
        self._own = Registry(self._folder, Workflow, "workflow")
        self.plugins = Registry(data / "plugins.d", Plugin, "plugin")

    def get(self, key: str) -> Workflow:
        """The workflow with this key. Only compiling it finds a bad reference, role or tool."""
        self._own.refuse_if_broken(key)
        found, problems = self._found()
        if holders := [each for each in found if each[0].key == key]:
            return self._usable(*holders[0], found)
        hint = suggest(key, [workflow.key for workflow, _ in found])
        raise NotFound(join(" ", [phrase("There is no workflow {key!r}.", key=key), hint, *problems]))

    def read(self, file: Path) -> Workflow:
        """Reads a workflow file that need not be registered, with the scripts beside it."""
        return self._read(file, file.parent)

    def add_plugin(self, folder: Path) -> Plugin:
        """Takes a copy, so that what was checked is what runs. One bad file refuses the whole plugin."""
        root = Path(os.path.realpath(folder.expanduser()))
        home = root / "workflows" if (root / "workflows").is_dir() else root
        try:
            names = sorted(filter(is_definition, os.listdir(home)))
        except OSError as error:
            raise InvalidInput(
                phrase(
                    "{folder}: {cause}. Name a plugin's folder.", folder=shown(folder), cause=cause_of(error)
                )
            ) from error
        if not names:
            raise InvalidInput(
                phrase("{folder} holds no workflow. Put their JSON files in it.", folder=shown(folder))
            )
        workflows = [self._read(home / name, root) for name in names]
        fields = {"key": shown(root.name), "folder": shown(root), "workflows": workflows}
        plugin = parse(Plugin, fields, shown(folder))
        others = [each for each in self._found()[0] if each[1] != plugin.key]
        for workflow in workflows:
            _check_alone(workflow, [*others, *((each, plugin.key) for each in workflows)])
        self.plugins.put(plugin)
        return plugin

    def _read(self, file: Path, root: Path) -> Workflow:
        workflow = parse(Workflow, read_definition(file), shown(file))
        return self._checked(_with_scripts(workflow, file.parent, root, shown(file)), shown(file))

    def _found(self) -> tuple[list[tuple[Workflow, str]], tuple[str, ...]]:
        """Each with its plugin's key, which is empty for workflows.d."""
        own, plugins = self._own.list(), self.plugins.list()
        brought = ((workflow, plugin.key) for plugin in plugins.items for workflow in plugin.workflows)
        return [*((each, "") for each in own.items), *brought], (*own.problems, *plugins.problems)

    def _usable(self, workflow: Workflow, plugin: str, found: list[tuple[Workflow, str]]) -> Workflow:
        _check_alone(workflow, found)
        if plugin:
            return workflow
        return _with_scripts(workflow, self._folder, self._folder, self._home(workflow, plugin))

    def _home(self, workflow: Workflow, plugin: str) -> str:
        return (
            phrase("The plugin {plugin}", plugin=plugin) if plugin else shown(self._own.file_of(workflow.key))
        )

    def _checked(self, workflow: Workflow, where: str) -> Workflow:
        try:
            self._check(workflow)
        except InvalidInput as error:
            raise InvalidInput(join(": ", [where, str(error)])) from error
        return workflow

    def declared(self) -> Iterator[Workflow]:
        """All workflows, unchecked: a goal that matches a faulty one's intents has to hear of the fault."""
        return (workflow for workflow, _ in self._found()[0])

    # Last, since its name hides the built-in `list` from the annotations after it.
    def list(self) -> Definitions[Workflow]:
        found, unread = self._found()
        items, problems = [], [*unread]
        for workflow, plugin in found:
            try:
                usable = self._usable(workflow, plugin, found)
                items.append(self._checked(usable, self._home(workflow, plugin)))
            except InvalidInput as error:
                problems.append(str(error))
        return Definitions(tuple(sorted(items, key=lambda each: each.key)), tuple(dict.fromkeys(problems)))


def _check_alone(workflow: Workflow, found: list[tuple[Workflow, str]]) -> None:
    homes = [plugin for each, plugin in found if file_identity(each.key) == file_identity(workflow.key)]
    if len(homes) > 1:
        places = join(
            " and ", (phrase("the plugin {plugin}", plugin=each) if each else "workflows.d" for each in homes)
        )
        raise InvalidInput(
            phrase(
                "The workflow {workflow} is in {places}. Remove one, or change its key.",
                workflow=workflow.key,
                places=places,
            )
        )


def _with_scripts(workflow: Workflow, folder: Path, root: Path, where: str) -> Workflow:
    steps = []
    for step in workflow.steps:
        try:
            steps.append(_with_source(step, folder, root) if isinstance(step, ScriptStep) else step)
        except InvalidInput as error:
            raise InvalidInput(
                phrase("{where}: Step {step!r}: {error}", where=where, step=step.id, error=error)
            ) from error
    return workflow.but(steps=tuple(steps))


def _with_source(step: ScriptStep, folder: Path, root: Path) -> ScriptStep:
    if bool(step.path) == bool(step.source):
        raise InvalidInput(phrase('Give either "path", a Python file, or "source", its text.'))
    if step.source:
        return step
    # Links are resolved first, so that none leads out either.
    path = None if "\0" in step.path else Path(os.path.realpath(folder / step.path))
    if path is None or not path.is_relative_to(os.path.realpath(root)):
        raise InvalidInput(
            phrase(
                "The script {path!r} is outside {root}. Move it into that folder.",
                path=step.path,
                root=shown(root),
            )
        )
    return step.but(source=read_text(path))
