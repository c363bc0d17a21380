"""Evidence retained by each strategy that needs no LLM, on data that shaped none of them."""

import argparse
from pathlib import Path

import polars as pl

from ctx_pipeline.analysis.settings import AnalysisSettings
from ctx_pipeline.analysis.significance import significance_table
from ctx_pipeline.scripts.writer import write_scripts
from ctx_pipeline_tests.benchmarks.locomo import HELD_OUT, conversations
from ctx_pipeline_tests.benchmarks.product import run_product
from ctx_pipeline_tests.benchmarks.rows import verdict

BUDGETS = (500, 1000, 2000)
STRATEGIES = (
    *("adaptive", "hybrid_rag", "rag", "pruning"),
    *("sliding_window", "truncation", "static", "clear_tool_results"),
)
GRID = {
    "scripts": 8,
    "length": 12_000,
    "facts": 16,
    "probe": "mixed",
    "updates": 1,
    "distractors": 2,
}
WORDINGS = ("literal", "paraphrased")


def measure(folder, part):
    if part == "locomo":
        write_scripts(folder / "held_out.json", conversations(HELD_OUT))
        datasets = [{"path": "held_out.json", "name": "locomo"}]
    else:
        datasets = [{"generate": GRID | {"name": name, "wording": name}} for name in WORDINGS]
    benchmark = {"datasets": datasets, "budgets": BUDGETS, "strategies": STRATEGIES}
    benchmark["analysis"] = {"baseline": "rag@1000"}
    judgments, _ = run_product(folder, benchmark, "--retention-only")
    return judgments.drop_nulls("evidence_retained")


def against_adaptive(judgments, budget):
    """Each other strategy minus `adaptive`, with Holm's correction over this budget."""
    settings = AnalysisSettings(baseline=f"adaptive@{budget}")
    table = significance_table(judgments.filter(budget=budget), settings)
    return table.filter(dataset="all", metric="evidence_retained")


def show(dataset, judgments):
    named = judgments.with_columns(name=pl.col("strategy").str.split("@").list.first())
    probes = named.filter(name="adaptive", budget=BUDGETS[0]).height
    print(f"\n{dataset}: {named['script_id'].n_unique()} conversations, {probes} probes")
    for name in STRATEGIES:
        rates = (named.filter(name=name, budget=b)["evidence_retained"].mean() for b in BUDGETS)
        print(f"  {name:20}", *(f"{rate:.3f}" for rate in rates))
    for (category,), rows in (
        named.filter(budget=1000).sort("category").group_by("category", maintain_order=True)
    ):
        rates = (
            f"{n} {rows.filter(name=n)['evidence_retained'].mean():.3f}" for n in STRATEGIES[:3]
        )
        print(f"  at 1000, {category} ({rows.filter(name='rag').height}):", ", ".join(rates))
    for budget in BUDGETS:
        table = against_adaptive(judgments, budget)
        for name in ("rag", "hybrid_rag"):
            row = table.filter(strategy=f"{name}@{budget}").row(0, named=True)
            print(
                f"  at {budget}, ahead of {name} by {-row['diff']:.3f} "
                f"({-row['diff_high']:.3f}, {-row['diff_low']:.3f}), Holm's p {row['p_holm']:.2g}"
            )
        ahead = table.filter(strategy=f"rag@{budget}")["verdict"][0] == "worse"
        print(f"  at {budget}, target significantly ahead of rag: {verdict(ahead)}")
        print(f"  at {budget}, target behind no other: {verdict(table['diff'].max() <= 0)}")
    if dataset == "locomo":
        rate = named.filter(name="adaptive", budget=1000)["evidence_retained"].mean()
        print(f"  target 0.75 at 1000: {verdict(rate >= 0.75)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["locomo", "generated"])
    parser.add_argument("--out", type=Path, default=Path(".ctx/benchmarks/retention"))
    arguments = parser.parse_args()
    measured = measure(arguments.out / arguments.part, arguments.part)
    for dataset in measured["dataset"].unique().sort():
        show(dataset, measured.filter(dataset=dataset))
