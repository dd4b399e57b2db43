"""The parts of the facade that manage what was learned: `squad.pitfalls` and `squad.proposals`."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from squad_core.engine.learner import Learner
from squad_core.files import disk
from squad_core.files.user_files import read_items, shown
from squad_core.learning import merging
from squad_core.learning.pitfall_store import MOST_PITFALLS, PitfallStore, opened
from squad_core.locales import phrase, term
from squad_core.model import limits
from squad_core.model.errors import InvalidInput, NotFound, Refused, cause_of, suggest
from squad_core.model.pitfalls import Imported, Pitfall, PromptProposal, ProposalStatus

_FILE_BYTES = 100 * limits.MB


class _Learned:
    def __init__(self, learner: Learner, as_operator: Callable[[str], None]) -> None:
        self._learner, self._as_operator = learner, as_operator
        self._learning = learner.learning()
        self._data = self._learning.data


class Pitfalls(_Learned):
    """The pitfalls that earlier runs met. Wherever one is named, the start of its id will do."""

    async def catch_up(self, patience_s: float | None = None) -> None:
        """Learns from the runs that are due, and brings the proposals up to date with the roles.

        `patience_s` bounds the wait for a model's advice. The pitfalls are recorded without it.
        """
        await self._learner.catch_up(patience_s)
        await asyncio.to_thread(self._optimize)

    def get(self, pitfall: str) -> Pitfall:
        with opened(self._data) as store:
            return _pitfall(store, pitfall)

    def remove(self, pitfall: str) -> Pitfall:
        self._as_operator(phrase("remove a pitfall"))
        with opened(self._data, write=True) as store:
            found = _pitfall(store, pitfall)
            store.remove(found.id)
            self._learning.optimize(store, [found.role])
        return found

    def share(self, pitfall: str) -> Pitfall:
        """Lets runs on any project have it, and keeps it when its runs are removed."""
        self._as_operator(phrase("share a pitfall"))
        with opened(self._data, write=True) as store:
            store.put(found := _pitfall(store, pitfall).but(shared=True))
            self._learning.optimize(store, [found.role])
        return found

    def export(self, to: Path | str) -> int:
        """Writes them to a new file, one JSON object a line, and returns how many there are."""
        self._as_operator(phrase("export pitfalls"))
        path, redactor = Path(to).expanduser(), self._learning.redactor
        lines = [merging.portable(each, redactor).model_dump_json() + "\n" for each in self.list()]
        try:
            disk.create(str(path), "".join(lines).encode())
        except OSError as error:
            raise InvalidInput(
                phrase(
                    "{path} cannot be created: {cause}. Name a new file.",
                    path=shown(path),
                    cause=cause_of(error),
                )
            ) from None
        return len(lines)

    def import_from(self, file: Path | str) -> Imported:
        """Takes in all of a file's pitfalls, each with the confidence that it states, or none of them."""
        self._as_operator(phrase("import pitfalls"))
        path, learning = Path(file).expanduser(), self._learning
        items = [each for _, each in read_items(path, Pitfall, _FILE_BYTES)]
        if len(items) > MOST_PITFALLS:
            raise InvalidInput(
                phrase(
                    "{path} has more than {limit:,} pitfalls. Make it smaller.",
                    path=shown(path),
                    limit=MOST_PITFALLS,
                )
            )
        items = [merging.portable(each, learning.redactor) for each in items]
        with opened(self._data, write=True) as store:
            added = sum(merging.take_in(store, each) for each in items)
            store.trim()
            learning.optimize(store, {each.role for each in items})
        return Imported(added=added, known=len(items) - added)

    def _optimize(self) -> None:
        with opened(self._data) as store:
            roles = store.roles()
        if roles:
            with opened(self._data, write=True) as store:
                self._learning.optimize(store, roles)

    # Last, since its name hides the built-in `list` from the annotations after it.
    def list(self) -> list[Pitfall]:
        """The most confident first, then the newest."""
        with opened(self._data) as store:
            return store.pitfalls()


class Proposals(_Learned):
    """The proposed changes to roles' instructions. Each is named by its id, such as `writer@2`, or by its role."""

    def get(self, proposal: str) -> PromptProposal:
        """A role's key names its latest."""
        with opened(self._data) as store:
            return _proposal(store, proposal)

    def accept(self, proposal: str, *, by: str = "operator") -> PromptProposal:
        """Gives the role the proposed instructions. Nothing else about it changes."""
        allowed = (each for each in ProposalStatus if each is not ProposalStatus.ACCEPTED)
        return self._decide("accept", proposal, ProposalStatus.ACCEPTED, *allowed, by=by)

    def revert(self, proposal: str) -> PromptProposal:
        """Gives the role back the instructions that it had before."""
        return self._decide("revert", proposal, ProposalStatus.REVERTED, ProposalStatus.ACCEPTED)

    def reject(self, proposal: str) -> PromptProposal:
        """Its pitfalls are not proposed again."""
        return self._decide("reject", proposal, ProposalStatus.REJECTED, ProposalStatus.PROPOSED)

    def _decide(
        self, verb: str, name: str, status: ProposalStatus, *allowed: ProposalStatus, by: str = "operator"
    ) -> PromptProposal:
        """Moves the proposal to `status`, from one of those `allowed`."""
        self._as_operator(phrase("{verb} a proposal", verb=term(verb)))
        with opened(self._data, write=True) as store:
            proposal = _proposal(store, name, allowed[0])
            if proposal.status is status:
                return proposal
            if proposal.status not in allowed:
                raise Refused(
                    phrase(
                        "The proposal {proposal} is {status}, so there is nothing to {verb}.",
                        proposal=proposal.id,
                        status=term(proposal.status),
                        verb=term(verb),
                    )
                )
            if status is ProposalStatus.ACCEPTED:
                self._rewrite(proposal, proposal.before, proposal.after)
            elif status is ProposalStatus.REVERTED:
                self._rewrite(proposal, proposal.after, proposal.before)
            store.put_proposal(proposal := proposal.but(status=status, by=by, updated=self._learning.now))
        return proposal

    def _rewrite(self, proposal: PromptProposal, old: str, new: str) -> None:
        """The role has the new ones already if a kill fell between its file and the store."""
        role = self._learning.roles.get(proposal.role)
        if role.instructions not in (old, new):
            raise Refused(
                phrase(
                    "The instructions of {role} have changed since {proposal}, and that change would be lost."
                    " Nothing was changed. Edit the role by hand, or decide on its latest proposal.",
                    role=role.key,
                    proposal=proposal.id,
                )
            )
        self._learning.roles.put(role.but(instructions=new))

    def list(self) -> list[PromptProposal]:
        """Every version, by role."""
        with opened(self._data) as store:
            return store.proposals()


def _pitfall(store: PitfallStore, prefix: str) -> Pitfall:
    found = store.starting_with(prefix.strip().lower()) if prefix.strip() else []
    if not found:
        raise NotFound(
            phrase(
                "No pitfall starts with {prefix!r}. `agent-squad pitfalls list` shows them.", prefix=prefix
            )
        )
    if len(found) > 1:
        raise InvalidInput(
            phrase("Several pitfalls start with {prefix!r}. Give more of the id.", prefix=prefix)
        )
    return found[0]


def _proposal(store: PitfallStore, name: str, preferred: ProposalStatus | None = None) -> PromptProposal:
    known, name = store.proposals(), name.strip()
    found = [each for each in known if each.id == name] or [each for each in known if each.role == name]
    if not found:
        raise NotFound(
            phrase(
                "There is no proposal {name!r}. {hint}",
                name=name,
                hint=suggest(name, [each.id for each in known]),
            )
        )
    return max(found, key=lambda each: (each.status is preferred, each.version))
