"""Makes Dagster's default event log cheap to write from a command. Its files stay the same.

Dagster builds an engine for every event, and loads all its migrations for every run. With a run
for each strategy, that was half of a command's fixed cost.
"""

import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dagster as dg
import sqlalchemy
from dagster._core.storage.event_log.sqlite.sqlite_event_log import (
    INDEX_SHARD_NAME,
    SqliteEventLogStorage,
)

from ctx_pipeline.files.atomic import replacing

_BUSY_TIMEOUT_S = 60


@contextmanager
def kept_connections(instance: dg.DagsterInstance, home: Path) -> Iterator[None]:
    """Keeps one engine for each of the log's databases. Other kinds of storage are left alone."""
    storage = instance.event_log_storage
    if type(storage) is not SqliteEventLogStorage or not hasattr(storage, "_initdb"):
        yield
        return
    engines: dict[str, sqlalchemy.Engine] = {}
    lock = threading.RLock()
    empty = home / f"empty-run-{dg.__version__}.db"
    if not empty.exists():
        with replacing(empty) as temporary:
            storage._initdb(engine := _engine(temporary))
            engine.dispose()

    @contextmanager
    def connect(shard: str | None = INDEX_SHARD_NAME) -> Iterator[sqlalchemy.Connection]:
        name = shard or INDEX_SHARD_NAME
        with lock:
            if name not in engines:
                path = Path(storage.path_for_shard(name))
                if not path.exists():
                    with replacing(path) as temporary:
                        shutil.copyfile(empty, temporary)
                engines[name] = _engine(path)
            with engines[name].begin() as connection:
                yield connection

    vars(storage).update(run_connection=connect, index_connection=connect)
    try:
        yield
    finally:
        for engine in engines.values():
            engine.dispose()


def _engine(path: Path) -> sqlalchemy.Engine:
    address = sqlalchemy.URL.create("sqlite", database=str(path))
    return sqlalchemy.create_engine(address, connect_args={"timeout": _BUSY_TIMEOUT_S})
