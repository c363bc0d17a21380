"""`ctx-pipeline analyze`: tables and a report from answers that were judged elsewhere."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ctx_pipeline.analysis.settings import AnalysisSettings
from ctx_pipeline.errors import BadInputError
from ctx_pipeline.records import parse
from ctx_pipeline.report.folder import write_results
from ctx_pipeline.report.imported import import_results
from ctx_pipeline.report.settings import ReportSettings
from ctx_pipeline.report.terminal import render_comparison
from ctx_pipeline.report.wording import printable


def command(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="Scored CSV files, or a run's folder."),
    ],
    baseline: Annotated[
        str | None,
        typer.Option(help='Compare with this strategy. By default "full" or "baseline".'),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the tables and the report here.")
    ] = None,
    margin: Annotated[
        float | None, typer.Option(help="The loss of recall that is still non-inferior (0.05).")
    ] = None,
    alpha: Annotated[
        float | None, typer.Option(help="The chance of a false finding (0.05).")
    ] = None,
    min_recall: Annotated[float | None, typer.Option(help="Recommend nothing below this.")] = None,
    max_latency: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Recommend nothing slower at p95.")
    ] = None,
    text: Annotated[bool, typer.Option(help="Keep conversation text in the files.")] = True,
    figures: Annotated[bool, typer.Option(help="Save each chart as PNG and SVG.")] = True,
) -> None:
    """Make tables and a report from judged answers or dialogue logs."""
    flags = {
        "baseline": baseline,
        "margin": margin,
        "alpha": alpha,
        "min_recall": min_recall,
        "max_latency_s": max_latency,
    }
    given = {name: value for name, value in flags.items() if value is not None}
    results = import_results(paths, parse(AnalysisSettings, given, "analyze"))
    for warning in results.warnings:
        print(f"Warning: {printable(warning)}", file=sys.stderr)
    if out:
        if any(
            path.resolve() in (out.resolve(), out.resolve() / "judgments.csv") for path in paths
        ):
            raise BadInputError(f"{out}: writing here would replace the input; name another --out")
        write_results(results, out, ReportSettings(include_text=text, figures=figures))
        print(f"Wrote {out / 'report.html'}", file=sys.stderr)
    print(render_comparison(results))
