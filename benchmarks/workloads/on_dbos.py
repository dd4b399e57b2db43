"""The chat on DBOS, on SQLite with a write-ahead log."""

import sqlite3
from contextlib import closing

from dbos import DBOS

from benchmarks.workloads.job import Job, perform, require


def run_chat(job: Job) -> None:
    database = job.folder / "dbos.sqlite"
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("PRAGMA journal_mode=WAL")
    url = f"sqlite:///{database}"
    DBOS(config={"name": "job", "system_database_url": url, "log_level": "ERROR", "enable_otlp": False})

    @DBOS.step()
    def speak(said: list[str]) -> str:
        return job.work(0, len(said))

    @DBOS.workflow()
    def chat() -> int:
        said: list[str] = []
        while len(said) < job.steps:
            said.append(speak(said))
        return len(said)

    DBOS.launch()
    try:
        with job.timed():
            turns = chat()
    finally:
        DBOS.destroy()
    require(turns == job.steps, "the chat ended early")


if __name__ == "__main__":
    perform(run_chat)
