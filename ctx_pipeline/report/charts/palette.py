"""One colour and one shape for each strategy, in every chart and table of a report."""

from collections.abc import Iterable

from ctx_pipeline.report.charts.chart import INK, Spec
from ctx_pipeline.tables import CONTROLS

# Okabe and Ito's colours, then Paul Tol's muted ones. No set this large is distinct to every eye,
# so a chart of many strategies also names each one beside its marks.
_COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9"),
    *("#332288", "#999933", "#882255", "#44aa99", "#aa4499", "#117733", "#cc6677"),
    *("#ddcc77", "#88ccee"),
)
_SHAPES = ("square", "triangle-up", "diamond", "triangle-down", "cross")
_CONTROL = "#98a2ab"


class Palette:
    """The baseline is black and the controls are grey. The others go by name, not by rank."""

    def __init__(self, strategies: Iterable[str], baseline: str | None) -> None:
        self.colours: dict[str, str] = {}
        self._shapes: dict[str, str] = {}
        place = 0
        for name in sorted(set(strategies)):
            if name == baseline or name in CONTROLS:
                self.colours[name] = INK if name == baseline else _CONTROL
                self._shapes[name] = "circle"
            else:
                self.colours[name] = _COLOURS[place % len(_COLOURS)]
                self._shapes[name] = _SHAPES[place % len(_SHAPES)]
                place += 1

    def colour(self, shown: list[str], *, legend: bool = False) -> Spec:
        return _channel(shown, self.colours, legend)

    def shape(self, shown: list[str], *, legend: bool = False) -> Spec:
        return _channel(shown, self._shapes, legend)


def _channel(shown: list[str], values: dict[str, str], legend: bool) -> Spec:
    return {
        "field": "strategy",
        "type": "nominal",
        "scale": {"domain": shown, "range": [values[name] for name in shown]},
        "legend": {"columns": 2 if len(shown) == 4 else 3} if legend else None,
    }
