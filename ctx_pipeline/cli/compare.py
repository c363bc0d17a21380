"""`ctx-pipeline compare`: the regression gate, for CI."""

from pathlib import Path
from typing import Annotated

import typer

from ctx_pipeline.analysis.gate import compare_runs
from ctx_pipeline.analysis.settings import GateSettings
from ctx_pipeline.errors import RunFailedError
from ctx_pipeline.files.spreadsheet import write_csv
from ctx_pipeline.records import parse
from ctx_pipeline.report.folder import read_run
from ctx_pipeline.report.terminal import render_gate

_DEFAULTS = GateSettings()


def command(
    old: Annotated[Path, typer.Argument(metavar="OLD_DIR", help="The reference run's --out.")],
    new: Annotated[Path, typer.Argument(metavar="NEW_DIR", help="The new run's --out.")],
    recall_margin: Annotated[
        float, typer.Option(help="A significant drop in recall fails past this fraction.")
    ] = _DEFAULTS.recall_margin,
    cost_margin: Annotated[
        float, typer.Option(help="A rise in cost fails past this share of the old cost.")
    ] = _DEFAULTS.cost_margin,
    alpha: Annotated[
        float, typer.Option(help="The chance of a false alarm, over all comparisons.")
    ] = _DEFAULTS.alpha,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit 1 on an underpowered comparison too.")
    ] = False,
    flips: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Write every flipped probe here.")
    ] = None,
) -> None:
    """Fail if a new run's recall fell, or its cost rose, against an old one.

    Exits 1 on a regression, and 2 if the runs have different judges or share no probes.
    """
    flags = {"recall_margin": recall_margin, "cost_margin": cost_margin, "alpha": alpha}
    settings = parse(GateSettings, flags, "compare")
    result = compare_runs(read_run(old), read_run(new), settings)
    print(render_gate(result))
    if flips:
        write_csv(flips, result.flips)
    if result.outcome == "failed":
        raise RunFailedError("the regression gate failed")
    if result.outcome == "underpowered" and strict:
        raise RunFailedError("the comparison is underpowered, and --strict asks for a pass")
