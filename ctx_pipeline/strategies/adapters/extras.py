"""What an adapter needs installed."""

from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from ctx_pipeline.errors import BadInputError


def require(package: str, extra: str) -> tuple[Path, ...]:
    """The file that states the package's version, so that an upgrade makes results stale."""
    try:
        found = distribution(package)
    except PackageNotFoundError:
        hint = f"pip install 'ctx-pipeline[{extra}]'"
        raise BadInputError(f"this strategy needs {package}; install it with: {hint}") from None
    files = found.files or []
    return tuple(Path(str(found.locate_file(file))) for file in files if file.name == "METADATA")
