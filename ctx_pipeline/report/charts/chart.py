"""A chart: its Vega-Lite specification, and its drawing as SVG and PNG."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ctx_pipeline.report.wording import printable

Spec = dict[str, Any]

WIDTH = 400
HEIGHT = 240
ROW_HEIGHT = 22
INK = "#1f2933"
MUTED = "#5f6b76"
THOUSANDS: Spec = {"labelExpr": "format(datum.value, '~s')", "tickCount": 5}

_STRETCH = 480
_CONFIG: Spec = {
    "font": "Liberation Sans, Arial, Helvetica, sans-serif",
    "view": {"stroke": None},
    "title": {
        "anchor": "start",
        "fontSize": 15,
        "color": INK,
        "subtitleColor": MUTED,
        "subtitleFontSize": 11.5,
        "subtitlePadding": 5,
        "offset": 12,
    },
    "axis": {
        "labelFontSize": 11.5,
        "labelColor": INK,
        "labelLimit": 170,
        "titleFontSize": 11.5,
        "titleFontWeight": "normal",
        "titleColor": MUTED,
        "titlePadding": 8,
        "gridColor": "#e9ecef",
        "domainColor": "#b8c0c8",
        "tickColor": "#b8c0c8",
    },
    "axisBand": {"ticks": False, "domain": False, "labelPadding": 6},
    "legend": {
        "orient": "bottom",
        "title": None,
        "labelFontSize": 11.5,
        "labelLimit": 170,
        "symbolOpacity": 1,
    },
    "header": {"labelFontSize": 11.5, "labelFontWeight": "bold", "labelPadding": 4},
    "text": {"fontSize": 11, "color": INK},
    "point": {"filled": True, "opacity": 1, "size": 60},
}


@dataclass(frozen=True)
class Chart:
    """Drawn once, when the report is written, so that the page needs no charting library."""

    name: str
    """Names its files."""
    title: str
    subtitle: str
    spec: Spec
    wide: bool = False
    """Whether it needs the page's whole width."""
    stretches: bool = True
    """False where its marks were placed for one width."""

    @cached_property
    def svg(self) -> str:
        import vl_convert

        title = {"text": self.title, "subtitle": self.subtitle.split("\n")}
        whole = _printable(self.spec | {"title": title, "config": _CONFIG, "padding": 10})
        return str(vl_convert.vegalite_to_svg(whole, allowed_base_urls=[]))

    def png(self) -> bytes:
        import vl_convert

        return bytes(vl_convert.svg_to_png(self.svg, scale=2))


@dataclass(frozen=True, slots=True)
class Undrawn:
    """A chart for which the run has no data."""

    title: str
    why: str


def in_full_rows(charts: list[Chart]) -> list[Chart]:
    """Charts stand two to a row. The last is stretched if it would stand alone."""
    narrow = [chart for chart in charts if not chart.wide]
    if len(narrow) % 2 == 0 or not narrow[-1].stretches:
        return charts
    last = narrow[-1]
    spec = last.spec | {"width": last.spec["width"] + _STRETCH}
    return [replace(last, spec=spec, wide=True) if chart is last else chart for chart in charts]


def quantity(field: str, title: str | None, **more: Any) -> Spec:
    return {"field": field, "type": "quantitative", "title": title, **more}


def rate(field: str, title: str | None) -> Spec:
    """An axis from 0 to 100%, so that no difference is magnified."""
    return quantity(field, title, scale={"domain": [0, 1]}, axis={"format": "%", "tickCount": 5})


def names(field: str, order: list[str], **more: Any) -> Spec:
    return {"field": field, "type": "nominal", "title": None, "scale": {"domain": order}, **more}


def layer(mark: str, style: Spec | None = None, **encoding: Any) -> Spec:
    """A mark is announced to screen readers, and shows a tip, only if it has a `description`."""
    properties = {"type": mark, "aria": "description" in encoding, **(style or {})}
    return {"mark": properties, "encoding": encoding}


def _printable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _printable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_printable(item) for item in value]
    return printable(value) if isinstance(value, str) else value
