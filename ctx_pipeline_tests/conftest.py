import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

PROVIDER_PREFIXES = ("OPENAI_", "ANTHROPIC_", "AZURE_")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Each test has its own working folder and state, and none of the developer's keys."""
    for name in list(os.environ):
        if name.startswith(PROVIDER_PREFIXES) or name == "DAGSTER_HOME":
            monkeypatch.delenv(name)
    monkeypatch.setenv("CTX_HOME", str(tmp_path / ".ctx"))
    monkeypatch.chdir(tmp_path)
    before = dict(os.environ)
    yield
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture(scope="session")
def public_data():
    folder = os.environ.get("CTX_PUBLIC_DATA")
    if not folder:
        pytest.skip("CTX_PUBLIC_DATA does not name the folder of public data")
    return Path(folder)
