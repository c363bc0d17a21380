"""Reads the cells of a results CSV back into a table's types."""

import ast
import json
import math
import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import polars as pl

from ctx_pipeline.errors import BadInputError
from ctx_pipeline.tables import Table

_NOTHING = {"", "na", "n/a", "#n/a", "nan", "none", "null", "-"}
_TRUTH = {"true": True, "yes": True, "y": True, "1": True, "1.0": True}
_TRUTH |= {"false": False, "no": False, "n": False, "0": False, "0.0": False}
_GROUPED = re.compile(r"[1-9]\d{0,2}([,. '\u00a0\u202f])\d{3}(\1\d{3})*")
_LARGEST = 10**15


class CellReader:
    """Converts one file's rows. Most cells repeat, so each text is converted once."""

    def __init__(self, table: Table) -> None:
        self._readers = {name: cache(_reader(name, column.dtype)) for name, column in table.items()}

    def read(self, cells: Mapping[str, str], where: str) -> dict[str, Any]:
        """The cells that belong to the table, as values. An empty one is None."""
        row = {}
        for name, text in cells.items():
            if name in self._readers:
                try:
                    row[name] = self._readers[name](text) if text else None
                except ValueError as error:
                    raise BadInputError(f"{where}: {name} {text[:60]!r} {error}") from None
        return row


def _reader(name: str, dtype: Any) -> Callable[[str], Any]:
    if name == "factors":
        return _factors
    if dtype == pl.String:
        return str
    if dtype == pl.List(pl.String):
        return _texts
    read: Callable[[str], Any]
    if dtype.is_nested():
        item = _whole if dtype.inner == pl.Int64 else _real
        read = lambda text: [item(str(value)) for value in _json(text, list)]  # noqa: E731
    else:
        read = {pl.Int64: _whole, pl.Float64: _real, pl.Boolean: _truth}[dtype]
    return lambda text: None if text.lower() in _NOTHING else read(text)


def _whole(text: str) -> int:
    if grouped := _GROUPED.fullmatch(text):
        if re.fullmatch(r"\d+[.,]000", text):
            raise ValueError("may have decimals or thousands; write it with neither")
        text = text.replace(grouped[1], "")
    value = _real(text)
    if not value.is_integer():
        raise ValueError("is not a whole number")
    return int(value)


def _real(text: str) -> float:
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise ValueError("may have decimals or thousands; write decimals with a point")
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        raise ValueError("is not a number") from None
    if not 0 <= value < _LARGEST:
        raise ValueError("is negative or too large" if math.isfinite(value) else "is not a number")
    return value


def _truth(text: str) -> bool:
    if text.lower() not in _TRUTH:
        raise ValueError("is neither true nor false")
    return _TRUTH[text.lower()]


def _texts(text: str) -> list[str]:
    """A JSON or Python list of answers; anything else is one answer."""
    if text.startswith("["):
        for parse in (json.loads, ast.literal_eval):
            try:
                values = parse(text)
            except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
                continue
            if isinstance(values, list):
                return [str(value).encode(errors="replace").decode() for value in values]
    return [text]


def _factors(text: str) -> str:
    _json(text, dict)
    return text


def _json(text: str, kind: type) -> Any:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, kind):
        raise ValueError(f"is not a JSON {'list' if kind is list else 'object'}")
    return value
