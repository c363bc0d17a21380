"""Finds the strategy that the others are compared with."""

from collections.abc import Iterable

import polars as pl

from ctx_pipeline.tables import CONTROLS


def find_baseline(wanted: str, strategies: Iterable[str]) -> str | None:
    """The strategy of that name, or the only one that is that name with a budget."""
    names = set(strategies)
    if wanted in names:
        return wanted
    budgeted = [name for name in names if name.rpartition("@")[0] == wanted]
    return budgeted[0] if len(budgeted) == 1 else None


def baseline_or_stand_in(wanted: str, judgments: pl.DataFrame) -> str | None:
    """The baseline or, where it did not run, the strategy with the largest contexts.

    Size is the nearest thing to the full history. Choosing by recall would bias every difference.
    """
    sizes = judgments.group_by("strategy").agg(pl.col("context_tokens").mean().fill_null(0))
    ranked = sizes.sort(pl.col("strategy").is_in(CONTROLS), -pl.col("context_tokens"), "strategy")
    return find_baseline(wanted, ranked["strategy"]) or next(iter(ranked["strategy"]), None)
