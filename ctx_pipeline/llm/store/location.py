"""Where the call cache, the ledger and the limits are kept."""

import functools
import os
from collections.abc import Callable

from ctx_pipeline.home import ctx_home
from ctx_pipeline.llm.store.database import Database
from ctx_pipeline.llm.store.postgres import Postgres
from ctx_pipeline.llm.store.sqlite import Sqlite


def connector() -> Callable[[], Database]:
    """Makes connections to CTX_DATABASE_URL if it is set, and else to a file under CTX_HOME."""
    if url := os.environ.get("CTX_DATABASE_URL", "").strip():
        return functools.partial(Postgres, url)
    return functools.partial(Sqlite, ctx_home() / "calls.sqlite")
