"""Judges what is staged for a commit against the signed snapshots."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from squad_core.backends.coding_cli.reading import LIMIT, terms_at, terms_in
from squad_core.backends.coding_cli.terms import FILE
from squad_core.files.paths import covered
from squad_core.files.user_files import shown
from squad_core.model.execution import Admission
from squad_core.projects import repository
from squad_core.projects.git import Git
from squad_core.projects.patches import Transition, transitions

_OTHER_MODE = {"100644": "100755", "100755": "100644"}


def admit(git: Git, accepted: Iterable[Transition]) -> Admission:
    """A path passes if signed changes lead from its mode and content at HEAD to those that are staged."""
    head = git.ask("rev-parse", "--verify", "--quiet", "HEAD") or git.line(
        "hash-object", "-t", "tree", "--stdin"
    )
    # `git commit -a` and `git commit PATH` give their hook an index of its own.
    index = os.environ.get("GIT_INDEX_FILE")
    staging = git.using(GIT_INDEX_FILE=os.path.abspath(index)) if index else git
    flags = ("--cached", "--ita-invisible-in-index", "--ignore-submodules=none")
    staged = transitions(staging.entries("diff-index", *flags, head))
    # As committed, so that no commit exempts its own paths.
    committed = git.line("ls-tree", head, FILE).startswith("100")
    terms = (
        terms_in(git.head(LIMIT + 1, "cat-file", "blob", f"{head}:{FILE}"), f"{FILE} at HEAD")
        if committed and {each.path for each in staged} != {FILE}
        else terms_at(Path(git.folder))
    )
    by_path: dict[str, list[Transition]] = defaultdict(list)
    for each in accepted:
        by_path[each.path].append(each)
    signed, exempt, refused = [], [], []
    for change in staged:
        # No unit may change the contract, so only a person can have.
        if change.path == FILE or covered(change.path, terms.exempt):
            exempt.append(shown(change.path))
        elif (known := by_path[change.path]) and _follows(git, change, known):
            signed.append(shown(change.path))
        else:
            refused.append(shown(change.path))
    return Admission(signed=tuple(signed), exempt=tuple(exempt), refused=tuple(refused))


def _follows(git: Git, change: Transition, known: list[Transition]) -> bool:
    if change.new in _reached({change.old}, known):
        return True
    # Snapshots hold the work tree's bytes, which git may convert as it stages them.
    old, new = ({state, *_in_work_tree(git, change.path, state)} for state in (change.old, change.new))
    if change.new.startswith("100") and _ignores_modes(git):
        old, new = (states | set(map(_other_mode, states)) for states in (old, new))
    return bool(new & _reached(old, known))


def _ignores_modes(git: Git) -> bool:
    """Then git stages a new file as not executable, and an old one with the mode that it had."""
    return repository.personal(git).ask("config", "--type=bool", "core.fileMode") == "false"


def _other_mode(state: str) -> str:
    mode, name = state.split()
    return f"{_OTHER_MODE.get(mode, mode)} {name}"


def _reached(starts: set[str], known: list[Transition]) -> set[str]:
    reached: set[str] = set()
    while more := {each.new for each in known if each.old in starts or each.old in reached} - reached:
        reached |= more
    return reached


def _in_work_tree(git: Git, path: str, state: str) -> Iterator[str]:
    """As git checks it out, and with CRLF if git would stage that the same, as under `text=auto`."""
    mode, name = state.split()
    if not mode.startswith("100"):
        return
    personal = repository.personal(git)
    forms = [personal.run("cat-file", "--filters", f"--path={path}", name)]
    crlf = git.run("cat-file", "blob", name).replace(b"\n", b"\r\n")
    if personal.run("hash-object", "--stdin", f"--path={path}", feed=crlf).decode().strip() == name:
        forms.append(crlf)
    for data in forms:
        blob = hashlib.new("sha256" if len(name) == 64 else "sha1", b"blob %d\0%b" % (len(data), data))
        yield f"{mode} {blob.hexdigest()}"
