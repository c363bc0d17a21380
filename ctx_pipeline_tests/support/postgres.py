"""A throwaway PostgreSQL server. Import the fixtures where they are needed."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import pytest

# PostgreSQL refuses to run as root.
_ACCOUNT = {"user": "nobody"} if os.name == "posix" and os.geteuid() == 0 else {}


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def _programs():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = debian[-1] if debian else shutil.which("initdb")
    if not initdb:
        pytest.skip("PostgreSQL's initdb is not installed")
    return Path(initdb).resolve().parent


@contextlib.contextmanager
def running_postgres():
    """Yields the URL of a new server, without a database name."""
    psycopg = pytest.importorskip("psycopg")
    programs, port = _programs(), free_port()
    with tempfile.TemporaryDirectory(prefix="ctx-postgres-") as folder:
        if _ACCOUNT:
            shutil.chown(folder, **_ACCOUNT)
        how = {"cwd": folder, "stdout": subprocess.DEVNULL, **_ACCOUNT}
        create = ["-D", "data", "-U", "ctx", "-A", "trust", "-E", "UTF8", "--no-locale", "-N"]
        subprocess.run([programs / "initdb", *create], check=True, **how)
        serve = ["-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", "", "-F"]
        url = f"postgresql://ctx@127.0.0.1:{port}"
        with subprocess.Popen(
            [programs / "postgres", *serve], stderr=subprocess.DEVNULL, **how
        ) as server:
            try:
                while not _answers(psycopg, f"{url}/postgres"):
                    assert server.poll() is None, "PostgreSQL did not start"
                    time.sleep(0.05)
                yield url
            finally:
                server.send_signal(signal.SIGINT)


def _answers(psycopg, url):
    try:
        psycopg.connect(url).close()
    except psycopg.OperationalError:
        return False
    return True


@pytest.fixture(scope="session")
def postgres_server():
    with running_postgres() as url:
        yield url


@pytest.fixture
def postgres_url(postgres_server):
    """The URL of an empty database."""
    import psycopg

    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(f"{postgres_server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{postgres_server}/{name}"
