"""Stable digests of values and of code, by which results are stored."""

import ast
import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel


def fingerprint(*values: object) -> str:
    """Digests JSON-like values and pydantic models. The order of a mapping's keys is ignored."""
    text = json.dumps(values, sort_keys=True, default=_plain, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def code_fingerprint(files: Iterable[Path]) -> str:
    """Digests source and prompt files, ignoring their location, comments and formatting."""
    return fingerprint(sorted(_meaning(path) for path in set(files)))


def _plain(value: object) -> object:
    # Defaults are left out, so that a field added in a later release orphans no stored result.
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", exclude_defaults=True)
    if isinstance(value, Path):
        return str(value)
    raise TypeError(f"cannot fingerprint a {type(value).__name__}")


def _meaning(path: Path) -> str:
    if path.suffix == ".py":
        return ast.unparse(ast.parse(path.read_bytes()))
    return path.read_text(encoding="utf-8-sig", errors="replace").strip()
