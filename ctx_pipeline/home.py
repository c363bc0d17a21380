"""Where state and shipped files live."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).parent


def ctx_home() -> Path:
    """The folder that holds the Dagster instance, the call cache and the results."""
    return Path(os.environ.get("CTX_HOME") or ".ctx").expanduser().absolute()


def shipped(name: str) -> Path:
    """A top-level file or folder of the project, which a wheel carries inside the package."""
    in_wheel = _PACKAGE / "shipped"
    return (in_wheel if in_wheel.is_dir() else _PACKAGE.parent) / name
