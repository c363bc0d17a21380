"""A throwaway PostgreSQL server. Import the fixtures where they are needed."""

import tempfile
import uuid
from pathlib import Path

import pytest

from cluster.services import ServiceError, postgres, program


@pytest.fixture(scope="session")
def postgres_server():
    """The URL of a new server, without a database name."""
    pytest.importorskip("psycopg")
    try:
        program("initdb")
    except ServiceError as error:
        pytest.skip(str(error))
    with tempfile.TemporaryDirectory(prefix="ctx-postgres-") as folder:
        # Under root the server runs as another user, who must be able to reach its files.
        Path(folder).chmod(0o711)
        with postgres(Path(folder, "postgres")) as url:
            yield url


@pytest.fixture
def postgres_url(postgres_server):
    """The URL of an empty database."""
    import psycopg

    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(f"{postgres_server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{postgres_server}/{name}"
