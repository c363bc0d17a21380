"""The folder that a run writes, and that `compare` and `analyze` read again."""

import json
from pathlib import Path
from typing import Any

from ctx_pipeline.analysis.run import Run, with_probe_fingerprints
from ctx_pipeline.analysis.scored import JUDGMENTS_FILE, read_conversations, read_scored
from ctx_pipeline.errors import BadInputError
from ctx_pipeline.files.atomic import write_atomically
from ctx_pipeline.files.documents import read_json
from ctx_pipeline.files.spreadsheet import write_csv
from ctx_pipeline.report.charts.chart import Chart
from ctx_pipeline.report.charts.gallery import gallery_of
from ctx_pipeline.report.markdown import render_summary
from ctx_pipeline.report.page.render import render_page
from ctx_pipeline.report.results import FORMAT_VERSION, Results
from ctx_pipeline.report.settings import ReportSettings
from ctx_pipeline.tables import CONVERSATIONS, UNIT, frame

# The prefix tells these figures from any that the user keeps in the same folder.
_FIGURE = "ctx_"
_LEADING = (*UNIT, "probe_id", "turn", "question", "gold", "answer", "status", "verdict", "reason")


def write_results(results: Results, folder: Path, settings: ReportSettings) -> None:
    """Writes each file atomically, and the manifest last."""
    if not settings.include_text:
        results = results.without_text()
    columns = dict.fromkeys([*_LEADING, "context_tokens", "evidence_retained", *JUDGMENTS_FILE])
    judgments = with_probe_fingerprints(results.judgments).select(*columns)
    tables = {
        "efficiency": results.efficiency,
        "significance": results.significance,
        "curves": results.curves,
        "judgments": judgments.sort(*UNIT, "turn", "probe_id"),
        "conversations": results.conversations.sort(*UNIT),
    }
    for name, table in tables.items():
        write_csv(folder / f"{name}.csv", table)
    gallery = gallery_of(results)
    write_atomically(folder / "report.html", render_page(results, gallery))
    write_figures(gallery.charts if settings.figures else [], folder / "figures")
    write_atomically(folder / "summary.md", render_summary(results))
    manifest = {"format_version": FORMAT_VERSION} | results.manifest
    write_atomically(folder / "manifest.json", json.dumps(manifest, indent=2, default=str) + "\n")


def write_figures(charts: list[Chart], folder: Path) -> None:
    """Saves each chart twice, and removes those that only an earlier run drew."""
    written = set()
    for chart in charts:
        for suffix, content in ((".svg", chart.svg), (".png", chart.png())):
            write_atomically(path := folder / f"{_FIGURE}{chart.name}{suffix}", content)
            written.add(path)
    for path in set(folder.glob(f"{_FIGURE}*")) - written:
        path.unlink()


def read_run(folder: Path) -> Run:
    """Reads what `write_results` wrote."""
    if not folder.is_dir():
        cause = "it is a file, not a folder of results" if folder.exists() else "no such folder"
        raise BadInputError(f"{folder}: {cause}")
    for name in ("judgments.csv", "manifest.json"):
        if not (folder / name).is_file():
            raise BadInputError(f"{folder}: no {name}; name a folder that --out has written")
    manifest = read_manifest(folder / "manifest.json")
    costs = folder / "conversations.csv"
    conversations = read_conversations(costs) if costs.is_file() else frame(CONVERSATIONS)
    return Run(read_scored([folder / "judgments.csv"]).judgments, conversations, manifest)


def read_manifest(path: Path) -> dict[str, Any]:
    """Refuses the manifest of a newer release, whose files may mean something else."""
    manifest = read_json(path)
    version = manifest.get("format_version") if isinstance(manifest, dict) else None
    if not isinstance(version, int):
        raise BadInputError(f"{path}: no format_version, so this is not a manifest of results")
    if version > FORMAT_VERSION:
        raise BadInputError(
            f"{path}: format version {version} is newer than this release reads "
            f"({FORMAT_VERSION}); upgrade ctx-pipeline"
        )
    for key in ("configuration", "judge", "missing"):
        if not isinstance(manifest.get(key) or {}, dict):
            raise BadInputError(f"{path}: {key} is not a JSON object")
    return dict(manifest)
