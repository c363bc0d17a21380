"""Runs a benchmark through the command line, as a user would."""

import os
import subprocess
import sys
import time

import yaml

from ctx_pipeline.report.folder import read_run


def run_product(folder, benchmark, *flags, home=None):
    """Writes the benchmark into the folder and runs it. Gives the judgments and the seconds."""
    folder.mkdir(parents=True, exist_ok=True)
    file, out = folder / "benchmark.yaml", folder / "results"
    file.write_text(yaml.safe_dump({"version": 1, "report": {"figures": False}} | benchmark))
    command = [sys.executable, "-m", "ctx_pipeline", "run", file, "--out", out, *flags]
    environment = os.environ | ({"CTX_HOME": str(home)} if home else {})
    start = time.perf_counter()
    subprocess.run(command, check=True, env=environment, stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - start
    return read_run(out).judgments, seconds


def verdict(met):
    return "met" if met else "MISSED"
