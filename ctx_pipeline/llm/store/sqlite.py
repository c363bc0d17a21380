"""The embedded store: one SQLite file in WAL mode, shared by the processes of one machine."""

import errno
import sqlite3
import time
from pathlib import Path

from ctx_pipeline.errors import RunFailedError
from ctx_pipeline.llm.store.database import Database

_BUSY_TIMEOUT_S = 120


class Sqlite(Database):
    """A commit survives a kill at once, and a power cut from the next checkpoint."""

    errors = (sqlite3.Error,)

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self.location = str(path)

    def compact(self) -> None:
        self.execute("VACUUM")
        if self.one("PRAGMA wal_checkpoint(TRUNCATE)")[0]:
            raise RunFailedError(f"{self.location} is in use; try again once the run has ended.")

    def bytes_used(self) -> int:
        files = (self._path, Path(f"{self._path}-wal"))
        return sum(file.stat().st_size for file in files if file.exists())

    def _connect(self) -> sqlite3.Connection:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(
            self._path, _BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False
        )
        try:
            connection.execute("PRAGMA journal_mode = WAL").fetchall()
            connection.execute("PRAGMA synchronous = NORMAL")
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    def _begin(self) -> float:
        self.execute("BEGIN IMMEDIATE")
        return time.time()

    def _has_tables(self) -> bool:
        return self.one("SELECT 1 FROM sqlite_master WHERE name = 'format'") is not None

    def _may_pass(self, error: Exception) -> bool:
        # Switching a new file to WAL ignores the busy timeout.
        return _code(error) == sqlite3.SQLITE_BUSY

    def _explain(self, error: Exception) -> str:
        if _code(error) == sqlite3.SQLITE_FULL or getattr(error, "errno", 0) == errno.ENOSPC:
            return f"The disk that holds {self.location} is full: free some space and run again."
        if _code(error) in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
            return f"The call cache {self.location} is damaged: move it away and run again."
        return f"The call cache {self.location} cannot be used ({error}): check the disk."


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
