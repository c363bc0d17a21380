"""Flags and Launchpad settings, which take precedence over the benchmark file."""

from pathlib import Path
from typing import Any

from ctx_pipeline.benchmark.config import Benchmark, Dollars, Positive, StrategyEntry
from ctx_pipeline.records import Record, parse


class Overrides(Record):
    """What is empty here stays as the file has it."""

    model: str | None = None
    judge: str | None = None
    datasets: tuple[str, ...] = ()
    strategies: tuple[str, ...] = ()
    budgets: tuple[Positive, ...] = ()
    limit: Positive | None = None
    repetitions: Positive | None = None
    concurrency: Positive | None = None
    max_cost_usd: Dollars | None = None
    retention_only: bool = False


def override(benchmark: Benchmark, overrides: Overrides) -> Benchmark:
    """The benchmark as the overrides change it. Their paths are relative to the working folder."""
    changes: dict[str, Any] = overrides.model_dump(exclude_defaults=True, exclude={"concurrency"})
    if overrides.datasets:
        changes["datasets"] = [_absolute(path) for path in overrides.datasets]
    entries = list(benchmark.strategies)
    if overrides.budgets:
        entries = [entry.model_copy(update={"budget": None}) for entry in entries]
    if overrides.strategies:
        entries = [entry for name in overrides.strategies for entry in _named(name, entries)]
    changes["strategies"] = [entry.model_dump(exclude_defaults=True) for entry in entries]
    written = benchmark.model_dump(mode="json", exclude_defaults=True)
    return parse(Benchmark, written | changes, "the command line")


def _named(name: str, entries: list[StrategyEntry]) -> list[StrategyEntry]:
    """A name that the file defines keeps the file's options."""
    wanted = parse(StrategyEntry, name, "--strategy")
    if wanted.use:
        return [wanted.model_copy(update={"use": _absolute(wanted.use)})]
    defined = [entry for entry in entries if entry.name == wanted.name]
    if wanted.budget is None or not defined:
        return defined or [wanted]
    closest = min(defined, key=lambda entry: (entry.budget != wanted.budget, bool(entry.budget)))
    return [closest.model_copy(update={"budget": wanted.budget})]


def _absolute(path: str) -> str:
    return path if path.startswith(("builtin:", "$")) else str(Path(path).expanduser().absolute())
