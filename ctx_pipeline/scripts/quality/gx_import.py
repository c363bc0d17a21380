"""Imports Great Expectations quietly, and with a third less waiting."""

import gc
import importlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any


def import_great_expectations() -> Any:
    """The package, with its telemetry off."""
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    with _collector_paused(), _scipy_stats_deferred():
        return importlib.import_module("great_expectations")


class _ImportedOnUse(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(importlib.import_module(self.__name__), name)


@contextmanager
def _scipy_stats_deferred() -> Iterator[None]:
    """Three expectations that no suite here uses ask for `scipy.stats`, the slowest part."""
    import scipy

    stand_in = _ImportedOnUse("scipy.stats")
    vars(scipy).setdefault("stats", stand_in)
    try:
        yield
    finally:
        if vars(scipy)["stats"] is stand_in:
            del vars(scipy)["stats"]


@contextmanager
def _collector_paused() -> Iterator[None]:
    """The import makes many objects that stay, which the collector would scan over and over."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if collecting:
            gc.enable()
