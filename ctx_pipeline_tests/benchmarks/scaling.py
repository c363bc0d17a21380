"""Whole commands on a conversation ten times longer, and on ten times the conversations."""

import tempfile
from pathlib import Path

import yaml

from ctx_pipeline.scripts.generator.grid import Grid, generate_scripts
from ctx_pipeline.scripts.writer import write_scripts
from ctx_pipeline_tests.benchmarks.measuring import measure
from ctx_pipeline_tests.benchmarks.product import verdict
from ctx_pipeline_tests.support.loopback import loopback_process
from ctx_pipeline_tests.support.project import COMMAND, MODEL

TARGET = 12
BENCHMARK = {
    "datasets": "scripts.json",
    "model": MODEL,
    "judge": "match",
    "strategies": ["full", "sliding_window", "truncation", "oracle"],
}


def run(variables, **grid):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_scripts(folder / "scripts.json", generate_scripts(Grid(**grid)))
        (folder / "benchmark.yaml").write_text(yaml.safe_dump(BENCHMARK))
        measured = measure([*COMMAND, "run", "--out", "out"], folder, **variables)
        stored = sum(file.stat().st_size for file in folder.glob(".ctx/**/answers/*/*"))
    return measured, stored / 1e6


def compare(title, small, large):
    (before, stored_before), (after, stored_after) = small, large
    ratio = after.seconds / before.seconds
    print(
        f"{title}: {before.seconds:.1f} s to {after.seconds:.1f} s, {ratio:.1f}x; "
        f"target {TARGET}x: {verdict(ratio <= TARGET)}\n"
        f"  peak memory {before.peak_mb:.0f} to {after.peak_mb:.0f} MB; "
        f"stored answers {stored_before:.2f} to {stored_after:.2f} MB"
    )


if __name__ == "__main__":
    with loopback_process() as (variables, _):
        lengths = (run(variables, scripts=1, facts=20, length=n) for n in (100_000, 1_000_000))
        compare("100k to 1M tokens", *lengths)
        counts = (run(variables, scripts=n, facts=5, length=2000) for n in (30, 300))
        compare("30 to 300 conversations", *counts)
