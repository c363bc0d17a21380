"""A retention-only run against embedding its text once, and against a tenth of its length."""

import argparse
import tempfile
import time
from pathlib import Path

from ctx_pipeline.llm.settings import DEFAULT_EMBEDDER
from ctx_pipeline.scripts.presentation import present
from ctx_pipeline.scripts.readers.source import DatasetSource, read_scripts
from ctx_pipeline.scripts.writer import write_scripts
from ctx_pipeline.strategies.retrieval.pieces import searchable
from ctx_pipeline_tests.benchmarks.locomo import locomo_file
from ctx_pipeline_tests.benchmarks.product import run_product, verdict


def cold_run(folder, strategy, dataset, budgets):
    """Seconds from the start of the process, with nothing cached."""
    benchmark = {"datasets": [dataset], "strategies": [strategy], "budgets": budgets}
    return run_product(folder, benchmark, "--retention-only", home=folder / "home")[1]


def embedding_once(scripts):
    """Seconds for sentence-transformers to load, and to embed each turn and question."""
    shown = list(map(present, scripts))
    texts = [searchable(turn) for script in shown for turn in script.turns]
    texts += [probe.question for script in shown for probe in script.probes]
    start = time.perf_counter()
    from sentence_transformers import SentenceTransformer

    SentenceTransformer(DEFAULT_EMBEDDER).encode(texts)
    return time.perf_counter() - start


def locomo(folder, arguments):
    source = DatasetSource(path=str(locomo_file()))
    scripts = [loaded.script for loaded in read_scripts(source, Path())][: arguments.conversations]
    write_scripts(folder / "locomo.json", scripts)
    seconds = cold_run(folder, arguments.strategy, "locomo.json", [500, 1000, 2000])
    baseline = embedding_once(scripts)
    ratio = seconds / baseline
    print(
        f"{len(scripts)} conversations, three budgets: {seconds:.0f} s; embedding: {baseline:.0f} s"
    )
    print(f"{ratio:.2f} times; target 1.5: {verdict(ratio <= 1.5)}")


def scaling(folder, arguments):
    seconds = []
    for length in (arguments.length // 10, arguments.length):
        dataset = {"generate": {"scripts": 1, "length": length, "facts": 20}}
        seconds.append(cold_run(folder / str(length), arguments.strategy, dataset, [1200]))
        print(f"{length:,} tokens: {seconds[-1]:.0f} s")
    ratio = seconds[1] / seconds[0]
    print(f"{ratio:.1f} times; target 12: {verdict(ratio <= 12)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["locomo", "scaling"], nargs="?", default="locomo")
    parser.add_argument("--strategy", default="rag")
    parser.add_argument("--conversations", type=int, default=10)
    parser.add_argument("--length", type=int, default=1_000_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        {"locomo": locomo, "scaling": scaling}[arguments.measure](Path(scratch), arguments)
