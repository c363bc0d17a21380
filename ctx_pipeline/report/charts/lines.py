"""A line for each strategy: together where they are few, and in a panel each where they are not."""

from typing import Any

from ctx_pipeline.report.charts.chart import HEIGHT, WIDTH, Spec, layer
from ctx_pipeline.report.charts.palette import Palette

MOST_OVERLAID = 5
_PANELS_WIDTH = 900
_PANEL_HEIGHT = 95
_DODGE_PX = 5
_MOST_MARKED = 20


def lines(
    points: list[dict[str, Any]],
    shown: list[str],
    palette: Palette,
    x: Spec,
    y: Spec,
    baseline: str | None = None,
) -> Spec:
    """`points` have `strategy`, `x`, `y`, `low`, `high` and `tip`.

    In panels the baseline stands behind each strategy, dashed.
    """
    overlaid = len(shown) <= MOST_OVERLAID
    marked = len({point["x"] for point in points}) <= _MOST_MARKED
    colour = palette.colour(shown, legend=overlaid)
    interval = {"y": y | {"field": "low"}, "y2": {"field": "high"}, "color": colour}
    # Intervals at the same place would hide each other.
    dodge = {"xOffset": {"expr": "datum.dodge"}} if overlaid and marked else {}
    layers = [layer("line", {"strokeWidth": 1.8, **dodge}, x=x, y=y, color=colour)]
    if any(point["low"] is not None for point in points):
        mark, opacity = ("rule", 0.55) if marked else ("area", 0.13)
        layers.insert(0, layer(mark, {"opacity": opacity, **dodge}, x=x, **interval))
    if marked:
        marks = {"color": colour, "shape": palette.shape(shown, legend=overlaid)}
        size = {"size": 55 if overlaid else 28, **dodge}
        layers.append(layer("point", size, x=x, y=y, description={"field": "tip"}, **marks))
    if overlaid:
        offset = {name: (at - (len(shown) - 1) / 2) * _DODGE_PX for at, name in enumerate(shown)}
        values = [point | {"dodge": offset[point["strategy"]]} for point in points]
        return {"data": {"values": values}, "layer": layers, "width": WIDTH, "height": HEIGHT}

    behind = {point["x"]: point["y"] for point in points if point["strategy"] == baseline}
    if behind:
        dashed = {"color": "#7b858f", "strokeDash": [3, 3], "strokeWidth": 1}
        layers.insert(0, layer("line", dashed, x=x, y=y | {"field": "behind"}))
    rows = -(-len(shown) // 6)
    columns = -(-len(shown) // rows)
    for part in layers:
        for channel in ("x", "y"):
            encoded = part["encoding"][channel]
            axis = encoded.get("axis", {}) | {"tickCount": 3, "labelFontSize": 10}
            part["encoding"][channel] = encoded | {"axis": axis}
    places = {name: place for place, name in enumerate(shown)}
    values = [p | {"behind": behind.get(p["x"]), "place": places[p["strategy"]]} for p in points]
    return {
        "data": {"values": values},
        "facet": {"field": "strategy", "title": None, "sort": {"field": "place", "op": "min"}},
        "columns": columns,
        "spacing": 16,
        "spec": {"layer": layers, "width": _PANELS_WIDTH // columns - 16, "height": _PANEL_HEIGHT},
    }
