"""What a conversation would cost an agent that calls the model at every turn."""

import math
import statistics
from collections import defaultdict

import numpy as np
import polars as pl

from ctx_pipeline.analysis.outcomes import CONVERSATION
from ctx_pipeline.tables import POOLED

FULL = "full"


def projected_column(conversations: pl.DataFrame) -> str:
    """Dollars where every price is known and not all are zero, else tokens."""
    projected = conversations.filter(pl.col("projected_tokens").list.len() > 0)
    dollars = projected["projected_cost_usd"].list.last()
    return "projected_cost_usd" if not dollars.has_nulls() and dollars.sum() else "projected_tokens"


def break_even_turns(conversations: pl.DataFrame) -> dict[tuple[str, str], int]:
    """By dataset and strategy: the turn from which it stays no dearer than `full`.

    It is the median over conversations. A strategy that ends no cheaper than `full` in half of
    them or more has none.
    """
    column = projected_column(conversations)
    runs = conversations.filter(pl.col(column).list.len() > 0).select(
        "dataset", "strategy", CONVERSATION, "repetition", turns="projected_turns", totals=column
    )
    full = runs.filter(pl.col("strategy") == FULL).drop("dataset", "strategy")
    pairs = runs.filter(pl.col("strategy") != FULL).join(full, on=["conversation", "repetition"])
    points = defaultdict(list)
    for dataset, strategy, _, _, turns, totals, full_turns, full_totals in pairs.iter_rows():
        excess = np.asarray(totals) - np.interp(turns, full_turns, full_totals)
        dearer = np.flatnonzero(excess > 0)
        point = math.inf if excess[-1] >= 0 else turns[dearer[-1] + 1 if len(dearer) else 0]
        for name in {dataset, POOLED}:
            points[name, strategy].append(point)
    medians = {key: statistics.median_high(found) for key, found in points.items()}
    return {key: int(median) for key, median in medians.items() if median < math.inf}
