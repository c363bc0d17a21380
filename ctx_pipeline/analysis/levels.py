"""Sorts probes into the levels of each dimension along which recall is traced."""

import json
import math
from collections.abc import Iterator

import polars as pl

FACTOR = "factor:"
_MOST_LEVELS = 12
_FEWEST_BINS = 4
_POSITIONS = {"primacy": 1 / 3, "middle": 2 / 3, "recency": math.inf}
_OVERLAPS = {"0-25%": 0.25, "25-50%": 0.5, "50-75%": 0.75, "75-100%": math.inf}


def dimensions(rows: pl.DataFrame) -> Iterator[tuple[str, pl.DataFrame]]:
    """Each dimension's name, with a `level` and its place `x` on an axis for every row."""
    yield "distance", numeric_levels(rows["distance"])
    yield "distance_tokens", numeric_levels(rows["distance_tokens"], around=1000)
    yield "position", _ranges(rows["position"], _POSITIONS)
    yield "context_length", length_levels(rows)
    yield "category", _named(rows["category"])
    yield "overlap", _ranges(rows["overlap"], _OVERLAPS)
    parsed = {text: json.loads(text) for text in rows["factors"].drop_nulls().unique()}
    for name in sorted({name for factors in parsed.values() for name in factors}):
        values = {text: found[name] for text, found in parsed.items() if name in found}
        if all(type(value) in (int, float) for value in values.values()):
            numbers = {text: float(value) for text, value in values.items()}
            yield (
                FACTOR + name,
                numeric_levels(rows["factors"].replace_strict(numbers, default=None)),
            )
        else:
            words = {t: v if isinstance(v, str) else json.dumps(v) for t, v in values.items()}
            yield FACTOR + name, _named(rows["factors"].replace_strict(words, default=None))


def length_levels(rows: pl.DataFrame) -> pl.DataFrame:
    """Histories of about 1,000, 2,000, 4,000 tokens and so on: no two are exactly as long."""
    return numeric_levels(rows["history_tokens"], around=1000, most=1)


def numeric_levels(values: pl.Series, around: float = 1, most: int = _MOST_LEVELS) -> pl.DataFrame:
    """Each value as its own level or, where there are over `most`, in bins that double.

    Bins are centred on `around` times a power of two, so that lengths aimed at a round number
    stay together. A level is named by the range of values in it, and placed at their median.
    """
    table = values.cast(pl.Float64).to_frame("value")
    value = pl.col("value")
    key = value
    if values.drop_nulls().n_unique() > most:
        if table.select(value.min() >= 0.5).item():
            key = (value / around).log(2).round()
            if most > 1 and table.select(key.drop_nulls().n_unique()).item() < _FEWEST_BINS:
                key = ((value / around).log(2) * 3).round()
        else:
            key = ((value - value.min()) / (value.max() - value.min()) * 5).round()
    keyed = table.with_columns(key=key + 0.0)
    bins = (
        keyed.drop_nulls().group_by("key").agg(low=value.min(), high=value.max(), x=value.median())
    )
    names = [_span(low, high) for low, high in bins.select("low", "high").iter_rows()]
    named = bins.with_columns(level=pl.Series(names, dtype=pl.String))
    return keyed.join(named, on="key", how="left", maintain_order="left").select("level", "x")


def _span(low: float, high: float) -> str:
    return f"{low:.10g}" if low == high else f"{low:.10g}-{high:.10g}"


def _ranges(values: pl.Series, upper_ends: dict[str, float]) -> pl.DataFrame:
    index = pl.sum_horizontal(pl.first() >= end for end in upper_ends.values())
    x = pl.when(pl.first().is_not_null()).then(index).cast(pl.Int64)
    level = x.replace_strict(dict(enumerate(upper_ends)), default=None, return_dtype=pl.String)
    return values.to_frame().select(level=level, x=x.cast(pl.Float64))


def _named(values: pl.Series) -> pl.DataFrame:
    return values.cast(pl.String).to_frame("level").with_columns(x=pl.lit(None, pl.Float64))
