"""Saves charts for papers and slides."""

from pathlib import Path

from ctx_pipeline.files.atomic import write_atomically
from ctx_pipeline.report.charts.chart import Chart

# Tells these figures from any that the user keeps in the same folder.
_PREFIX = "ctx_"


def write_figures(charts: list[Chart], results_folder: Path) -> None:
    """Writes each chart as SVG and PNG under figures/."""
    written = []
    for chart in charts:
        for suffix, content in ((".svg", chart.svg), (".png", chart.png())):
            written.append(results_folder / "figures" / f"{_PREFIX}{chart.name}{suffix}")
            write_atomically(written[-1], content)
    remove_stale_figures(results_folder, written)


def remove_stale_figures(results_folder: Path, current: list[Path]) -> None:
    """Removes the charts that only an earlier run drew."""
    for path in set((results_folder / "figures").glob(f"{_PREFIX}*")) - set(current):
        if path.suffix in (".svg", ".png"):
            path.unlink(missing_ok=True)
