"""Whole commands against a loopback server: calls at once, CPU for each call, and a rerun."""

import argparse
import json
import tempfile
from pathlib import Path

import yaml

from ctx_pipeline.replay.prompts import ANSWER
from ctx_pipeline.scripts.generator.grid import Grid, generate_scripts
from ctx_pipeline.scripts.presentation import present
from ctx_pipeline.scripts.writer import write_scripts
from ctx_pipeline_tests.benchmarks.measuring import measure
from ctx_pipeline_tests.benchmarks.product import verdict
from ctx_pipeline_tests.support.loopback import loopback_process
from ctx_pipeline_tests.support.project import COMMAND, MODEL

AT_ONCE, LATENCY_S, PROBES = 32, 0.5, 10
STRATEGIES = ["full", "sliding_window@500", "sliding_window@1000", "truncation@750"]
INSPECT = [Path(".venv-inspect/bin/python").absolute(), Path(__file__).with_name("inspect_task.py")]
RUN = [*COMMAND, "run", "--concurrency", AT_ONCE, "--out", "out"]


def project(folder, calls):
    folder.mkdir()
    grid = Grid(scripts=calls // PROBES // len(STRATEGIES), length=2000, facts=PROBES)
    write_scripts(folder / "scripts.json", generate_scripts(grid))
    benchmark = {"datasets": "scripts.json", "model": MODEL, "judge": "match"}
    (folder / "benchmark.yaml").write_text(yaml.safe_dump(benchmark | {"strategies": STRATEGIES}))
    return grid


def inspect_command(folder, grid):
    """The same probes, over histories cut to about each strategy's size."""
    samples = []
    for shown in map(present, generate_scripts(grid)):
        history = "".join(f"{turn.text}\n" for turn in shown.turns)
        for characters in (len(history), 2000, 4000, 3000):
            samples += [
                (ANSWER.format(context=history[-characters:], question=p.question), p.probe.gold[0])
                for p in shown.probes
            ]
    (folder / "samples.json").write_text(json.dumps(samples))
    return [*INSPECT, folder / "samples.json", AT_ONCE]


def calls_at_once(folder, calls):
    grid = project(folder, calls)
    with loopback_process(LATENCY_S) as (variables, stats):
        whole = measure(RUN, folder, **variables).seconds
        served = stats(reset=True)
        rerun = measure(RUN, folder, **variables, PYTHONPROFILEIMPORTTIME="1").seconds
        loaded = " torch\n" in (folder / "output.log").read_text()
        again = stats(reset=True)["calls"]
        other = measure(inspect_command(folder, grid), folder, **variables).seconds
    ideal = served["calls"] * LATENCY_S / AT_ONCE
    ratio, rest = served["span_s"] / ideal, whole - served["span_s"]
    print(
        f"{served['calls']} calls, {served['peak']} at once: {served['span_s']:.1f} s, "
        f"{ratio:.2f}x the ideal {ideal:.1f} s; target 1.1x: {verdict(ratio <= 1.1)}\n"
        f"  the rest of the command: {rest:.1f} s; target 20 s: {verdict(rest <= 20)}\n"
        f"  whole command {whole / ideal:.2f}x the ideal; inspect_ai {other / ideal:.2f}x\n"
        f"Rerun: {rerun:.1f} s, {again} calls, model loaded: {loaded}; "
        f"target 5 s: {verdict(rerun < 5 and not again and not loaded)}"
    )


def cpu_for_each_call(folder, few, many):
    ours, theirs = [], []
    with loopback_process() as (variables, _):
        for calls in (few, many):
            grid = project(here := folder / f"cpu{calls}", calls)
            ours.append(measure(RUN, here, **variables).cpu_s)
            theirs.append(measure(inspect_command(here, grid), here, **variables).cpu_s)
    own, other = (1000 * (cpu[1] - cpu[0]) / (many - few) for cpu in (ours, theirs))
    print(
        f"CPU for each added call: {own:.1f} ms; inspect_ai {other:.1f} ms; "
        f"{own / other:.2f} of it; target 0.2: {verdict(own <= other / 5)}"
    )


def start_up(folder):
    project(folder, PROBES * len(STRATEGIES))
    for arguments, target in ((["--help"], 0.5), (["check", "scripts.json"], 8)):
        seconds = measure([*COMMAND, *arguments], folder).seconds
        print(f"{arguments[0]}: {seconds:.2f} s; target {target} s: {verdict(seconds < target)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=2000)
    calls = parser.parse_args().calls
    with tempfile.TemporaryDirectory() as scratch:
        start_up(Path(scratch, "small"))
        calls_at_once(Path(scratch, "large"), calls)
        cpu_for_each_call(Path(scratch), calls // 5, calls + calls // 5)
