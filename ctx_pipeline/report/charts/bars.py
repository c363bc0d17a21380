"""Charts with a row for each strategy: differences, the causes of misses, and memory's cost."""

from typing import Any

import polars as pl

from ctx_pipeline.report.charts.chart import (
    INK,
    MUTED,
    ROW_HEIGHT,
    THOUSANDS,
    WIDTH,
    Chart,
    Spec,
    Undrawn,
    layer,
    names,
    quantity,
)
from ctx_pipeline.report.charts.palette import Palette
from ctx_pipeline.report.results import Results
from ctx_pipeline.report.wording import number, percent, points
from ctx_pipeline.tables import CONTROLS

_WIDTH = WIDTH - 130
# Parts of a bar are greys, since a colour always means a strategy.
_PARTS = ["#3e4c59", "#a7b1bb", "#e1e5e9"]


def differences(results: Results, palette: Palette) -> Chart | Undrawn:
    rows = [row for row in results.compared().values() if row["diff"] is not None]
    rows = [row for row in rows if row["strategy"] not in CONTROLS] or rows
    if not rows:
        return Undrawn("Differences", "no two strategies scored the same probes")
    values = [
        {"strategy": row["strategy"], "verdict": row["verdict"].replace("_", "-")}
        | {end: row[end] and 100 * row[end] for end in ("diff", "diff_low", "diff_high")}
        | {
            "tip": f"{row['strategy']}: {points(row['diff'])} points "
            f"({points(row['diff_low'])} to {points(row['diff_high'])})"
        }
        for row in rows
    ]
    shown = [row["strategy"] for row in rows]
    margin = 100 * results.analysis.margin
    x = quantity("diff", "Percentage points", scale={"padding": 8}, axis={"tickCount": 6})
    y, colour = names("strategy", shown), palette.colour(shown)
    marks = {"color": colour, "shape": palette.shape(shown), "description": {"field": "tip"}}
    once: Spec = {"data": {"values": [{}]}}
    layers = [
        layer("rule", {"color": INK}, x={"datum": 0}) | once,
        layer("rule", {"color": MUTED, "strokeDash": [4, 3]}, x={"datum": -margin}) | once,
        layer(
            "rule",
            {"strokeWidth": 2},
            x=x | {"field": "diff_low"},
            x2={"field": "diff_high"},
            y=y,
            color=colour,
        ),
        layer("point", {"size": 80}, x=x, y=y, **marks),
        layer(
            "text", {"align": "left", "x": {"expr": "width + 8"}}, y=y, text={"field": "verdict"}
        ),
    ]
    subtitle = (
        f"{results.measure.capitalize()}, with {1 - results.analysis.alpha:.0%} intervals. "
        f"Dashed: the margin of {margin:g} points.\nJudge: {results.judge}."
    )
    title = f"Difference from {results.baseline}"
    return Chart("differences", title, subtitle, _rows(values, shown, layers))


def misses(results: Results, palette: Palette) -> Chart | Undrawn:
    parts, totals = {}, {}
    for name, row in results.pooled.items():
        if row["memory_lost"] is not None:
            counts = [row["memory_lost"], row["model_missed"]]
            counts.append(row["misses"] - sum(counts))
            parts[name] = [count / (row["probes"] - row["unscored"]) for count in counts]
            totals[name] = percent(sum(parts[name]))
    if not parts:
        return Undrawn("Causes of misses", "that needs both verdicts and evidence retained")
    causes = ["Memory lost it", "The model missed it", "No evidence is marked"]
    x = quantity("value", "Share of scored probes", axis={"format": "%", "tickCount": 5})
    subtitle = f"Whether the context held the evidence. Judge: {results.judge}."
    return Chart("misses", "Why probes were missed", subtitle, _stacked(parts, causes, totals, x))


def memory_cost(results: Results, palette: Palette) -> Chart | Undrawn:
    memory = pl.col("memory_tokens")
    means = (
        results.conversations.drop_nulls("memory_tokens")
        .group_by("strategy")
        .agg(
            memory.mean(),
            (pl.col("input_tokens") + pl.col("output_tokens") - memory).mean().fill_null(0),
            pl.col("memory_calls").mean(),
        )
    )
    known = {name: rest for name, *rest in means.iter_rows()}
    shown = sorted(known, key=lambda name: (-sum(known[name][:2]), name))
    if not any(sum(known[name][:2]) for name in shown):
        return Undrawn("Memory cost plot", "no model calls are recorded")
    parts = {name: known[name][:2] for name in shown}
    labels = {name: f"{number(known[name][2])} calls" if known[name][2] else "" for name in shown}
    x = quantity("value", "Tokens per replayed conversation", axis=THOUSANDS)
    spec = _stacked(parts, ["Building and searching memory", "Answering probes"], labels, x)
    subtitle = "Input and output tokens. Beside each bar: its memory calls."
    return Chart("memory_cost", "What memory costs", subtitle, spec)


def _stacked(
    parts: dict[str, list[float]], kinds: list[str], labels: dict[str, str], x: Spec
) -> Spec:
    shown = list(parts)
    values = [
        {"strategy": name, "kind": kind, "place": place, "value": value}
        | {"tip": f"{name}: {kind.lower()}, {number(value)}"}
        for name in shown
        for place, (kind, value) in enumerate(zip(kinds, parts[name], strict=True))
        if value or place < 2
    ]
    used = [kind for kind in kinds if any(value["kind"] == kind for value in values)]
    ends = [{"strategy": name, "value": sum(parts[name]), "label": labels[name]} for name in shown]
    y = names("strategy", shown)
    colour = {"field": "kind", "scale": {"domain": used, "range": _PARTS[: len(used)]}}
    stack = {"color": colour, "order": {"field": "place"}, "description": {"field": "tip"}}
    bars = layer("bar", {"height": {"band": 0.7}}, x=x, y=y, **stack)
    text = layer("text", {"align": "left", "dx": 5}, x=x, y=y, text={"field": "label"})
    return _rows(values, shown, [bars, text | {"data": {"values": ends}}])


def _rows(values: list[dict[str, Any]], shown: list[str], layers: list[Spec]) -> Spec:
    height = max(ROW_HEIGHT, min(48, 240 // len(shown))) * len(shown)
    return {"data": {"values": values}, "layer": layers, "width": _WIDTH, "height": height}
