"""The pitfalls and proposals of one data directory, in SQLite, so that processes can share them."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache, partial
from pathlib import Path

from pydantic import ValidationError

from squad_core.learning import origins
from squad_core.learning.due_runs import DATABASE
from squad_core.learning.similarity import fingerprint
from squad_core.locales import phrase
from squad_core.model.errors import StorageError
from squad_core.model.pitfalls import CONFIDENT, UNKNOWN_ORIGIN, Pitfall, PromptProposal, ProposalStatus

MOST_PITFALLS = 10_000
_VERSION = 2
"""In version 1, pitfalls had no origins."""
_SCHEMA = (
    "CREATE TABLE pitfalls (id TEXT PRIMARY KEY, role TEXT, family TEXT, failure TEXT,"
    " confidence REAL, updated REAL, body TEXT)",
    "CREATE INDEX families ON pitfalls (role, family)",
    "CREATE TABLE topics (pitfall TEXT REFERENCES pitfalls ON DELETE CASCADE, goal TEXT,"
    " PRIMARY KEY (pitfall, goal)) WITHOUT ROWID",
    "CREATE TABLE evidence (pitfall TEXT REFERENCES pitfalls ON DELETE CASCADE, run TEXT,"
    " PRIMARY KEY (pitfall, run)) WITHOUT ROWID",
    "CREATE TABLE proposals (role TEXT, version INTEGER, body TEXT, PRIMARY KEY (role, version))",
)


class PitfallStore:
    """Reads and writes pitfalls and proposals, within one transaction."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def pitfalls(self) -> list[Pitfall]:
        """All pitfalls: the most confident first, then the newest."""
        return self._select("ORDER BY confidence DESC, updated DESC")

    def pitfall(self, pitfall_id: str) -> Pitfall | None:
        return next(iter(self._select("WHERE id = ?", pitfall_id)), None)

    def starting_with(self, prefix: str) -> list[Pitfall]:
        return self._select("WHERE instr(id, ?) = 1 LIMIT 2", prefix)

    def confident_of(self, role: str) -> list[Pitfall]:
        clauses = "WHERE role = ? AND confidence >= ? ORDER BY confidence DESC, id"
        return self._select(clauses, role, CONFIDENT)

    def seen_once_under(self, goal: str) -> list[Pitfall]:
        """The pitfalls not yet confident that quote this text, whatever its letter case."""
        clauses = "WHERE confidence < ? AND instr(lower(body), lower(?)) ORDER BY updated DESC"
        return self._select(clauses, CONFIDENT, json.dumps(goal, ensure_ascii=False))

    def roles(self) -> list[str]:
        """The roles that have a confident pitfall."""
        rows = self._db.execute("SELECT DISTINCT role FROM pitfalls WHERE confidence >= ?", (CONFIDENT,))
        return [role for (role,) in rows]

    def family(self, pitfall: Pitfall) -> list[tuple[str, str]]:
        """The id and the failure's fingerprint of each pitfall of the same role, kind, check and origins."""
        query = "SELECT id, failure FROM pitfalls WHERE role = ? AND family = ?"
        return self._db.execute(query, (pitfall.role, _family(pitfall))).fetchall()

    def topics(self) -> tuple[list[str], list[str]]:
        """The ids and the goals' fingerprints, in step, for each goal of each confident pitfall."""
        # One row costs a third of what thousands do.
        query = "SELECT group_concat(pitfall), group_concat(goal) FROM topics"
        ids, goals = self._db.execute(query).fetchone()
        return (ids.split(","), goals.split(",")) if ids else ([], [])

    def put(self, pitfall: Pitfall) -> None:
        identity = pitfall.id, pitfall.role, _family(pitfall), fingerprint(pitfall.failure)
        self._db.execute(
            "INSERT INTO pitfalls VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)"
            " ON CONFLICT (id) DO UPDATE SET family = ?3, failure = ?4, confidence = ?5, updated = ?6, body = ?7",
            (*identity, pitfall.confidence, pitfall.updated, pitfall.model_dump_json()),
        )
        self._db.execute("DELETE FROM topics WHERE pitfall = ?", (pitfall.id,))
        topics = [(pitfall.id, fingerprint(goal)) for goal in pitfall.goals if pitfall.confident]
        self._db.executemany("INSERT OR IGNORE INTO topics VALUES (?, ?)", topics)
        evidence = [(pitfall.id, run) for run in pitfall.runs]
        self._db.executemany("INSERT OR IGNORE INTO evidence VALUES (?, ?)", evidence)

    def counted(self, pitfall_id: str, run: str) -> bool:
        query = "SELECT 1 FROM evidence WHERE pitfall = ? AND run = ?"
        return self._db.execute(query, (pitfall_id, run)).fetchone() is not None

    def remove(self, pitfall_id: str) -> None:
        self._db.execute("DELETE FROM pitfalls WHERE id = ?", (pitfall_id,))

    def runs_of(self, pitfall_id: str) -> list[str]:
        """All runs that had the pitfall, which itself lists only the latest."""
        rows = self._db.execute("SELECT run FROM evidence WHERE pitfall = ?", (pitfall_id,))
        return [run for (run,) in rows]

    def seen_in(self, run: str) -> list[Pitfall]:
        return self._select("WHERE id IN (SELECT pitfall FROM evidence WHERE run = ?)", run)

    def remove_proposal(self, proposal: PromptProposal) -> None:
        query = "DELETE FROM proposals WHERE role = ? AND version = ?"
        self._db.execute(query, (proposal.role, proposal.version))

    def trim(self) -> None:
        """Drops the pitfalls past the limit: the least confident, and of those the oldest."""
        self._db.execute(
            "DELETE FROM pitfalls WHERE id IN"
            " (SELECT id FROM pitfalls ORDER BY confidence DESC, updated DESC LIMIT -1 OFFSET ?)",
            (MOST_PITFALLS,),
        )

    def proposals(self) -> list[PromptProposal]:
        rows = self._db.execute("SELECT body FROM proposals ORDER BY role, version")
        return [PromptProposal.model_validate_json(body) for (body,) in rows]

    def put_proposal(self, proposal: PromptProposal) -> None:
        row = proposal.role, proposal.version, proposal.model_dump_json()
        self._db.execute("INSERT OR REPLACE INTO proposals VALUES (?, ?, ?)", row)

    def _select(self, clauses: str, *values: object) -> list[Pitfall]:
        rows = self._db.execute(f"SELECT body FROM pitfalls {clauses}", values)
        return [Pitfall.model_validate_json(body) for (body,) in rows]


@contextmanager
def opened(data: Path, *, write: bool = False) -> Iterator[PitfallStore]:
    """Opens a transaction, for which writers take turns. Reading a directory that has no store creates none."""
    path = data / DATABASE
    try:
        if write:
            path.parent.mkdir(mode=0o700, exist_ok=True)
        stored = write or (path.exists() and os.path.getsize(path) > 0)
        with ExitStack() as stack:
            db = stack.enter_context(_connect(path if stored else ":memory:"))
            if stored and not write and _version(db) < _VERSION:
                write = os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)
                if not write:
                    # An old store that cannot be written is brought up to date in memory.
                    old, db = db, stack.enter_context(_connect(":memory:"))
                    old.backup(db)
            stack.enter_context(db)
            db.execute("PRAGMA foreign_keys = ON")
            db.execute("PRAGMA secure_delete = ON")
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            if (version := _version(db)) < _VERSION:
                for statement in () if version else _SCHEMA:
                    db.execute(statement)
                _add_origins(PitfallStore(db), data)
                db.execute(f"PRAGMA user_version = {_VERSION}")
            yield PitfallStore(db)
    except (sqlite3.Error, OSError, ValidationError) as error:
        raise StorageError(
            phrase(
                "{path} cannot be used: {error}. Mend it, or remove it to start afresh.",
                path=path,
                error=error,
            )
        ) from error


def _connect(path: Path | str) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(path, timeout=30, isolation_level=None))


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _add_origins(store: PitfallStore, data: Path) -> None:
    """A pitfall gets those of its runs that are left. An open proposal that quotes a local one is closed."""
    of_run, local = cache(partial(origins.of_stored_run, data)), set()
    for pitfall in store.pitfalls():
        if not pitfall.imported:
            known = [found for run in store.runs_of(pitfall.id) if (found := of_run(run)) is not None]
            if paths := sorted({path for each in known for path in each}) if known else [UNKNOWN_ORIGIN]:
                store.put(pitfall.but(origins=tuple(paths)))
                local.add(pitfall.id)
    for proposal in store.proposals():
        if proposal.status is ProposalStatus.PROPOSED and local.intersection(proposal.pitfalls):
            store.put_proposal(proposal.but(status=ProposalStatus.SUPERSEDED))


def _family(pitfall: Pitfall) -> str:
    return "\n".join([f"{pitfall.kind} {pitfall.check}", *pitfall.origins])
