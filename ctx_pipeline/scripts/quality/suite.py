"""The one place that runs Great Expectations.

A rule's code only measures. Each rule is a column of measures with an expectation over it, and the
rows that Great Expectations finds unexpected become the findings.
"""

import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from ctx_pipeline.scripts.quality.findings import Finding
from ctx_pipeline.scripts.quality.gx_import import import_great_expectations

# Great Expectations keeps its context in a global, and its batch in the shared engine.
_ONE_AT_A_TIME = threading.RLock()
_EVERY_UNEXPECTED_ROW = {
    "result_format": "COMPLETE",
    "partial_unexpected_count": 0,
    "return_unexpected_index_query": False,
}


class Rule(NamedTuple):
    """The range in which a measure must lie, ends included."""

    name: str
    low: float | None = None
    high: float | None = None


class Suite(NamedTuple):
    """Rules that pass or fail together. A blocking suite finds errors, any other warnings."""

    name: str
    blocking: bool
    description: str
    rules: tuple[Rule, ...]


class Place(NamedTuple):
    """What was measured."""

    file: str | None = None
    script_id: str | None = None
    turn: str | None = None
    probe_id: str | None = None


class Measure(NamedTuple):
    """A value, and what to tell the user if it is out of its rule's range."""

    rule: str
    value: float
    place: Place
    message: str


@dataclass(frozen=True)
class CheckResult:
    """The outcome of a suite."""

    name: str
    blocking: bool
    passed: bool
    description: str
    findings: list[Finding] = field(default_factory=list)


def preload() -> None:
    """Pays for the import now, for a caller that has something else to wait for."""
    with _ONE_AT_A_TIME:
        _batch_definition()


def run_suite(suite: Suite, measures: Iterable[Measure]) -> CheckResult:
    """Findings come in the order of their measures. Safe to call from several threads."""
    by_rule: dict[str, list[tuple[int, Measure]]] = {rule.name: [] for rule in suite.rules}
    for order, measure in enumerate(measures):
        by_rule[measure.rule].append((order, measure))
    rules = [rule for rule in suite.rules if by_rule[rule.name]]
    columns = {rule.name: [measure.value for _, measure in by_rule[rule.name]] for rule in rules}
    passed, unexpected = _validate(suite.name, rules, columns) if rules else (True, [])
    findings = [
        Finding("error" if suite.blocking else "warning", rule, *place, message)
        for _, (rule, _, place, message) in sorted(by_rule[name][row] for name, row in unexpected)
    ]
    return CheckResult(suite.name, suite.blocking, passed, suite.description, findings)


def _validate(
    name: str, rules: Sequence[Rule], columns: Mapping[str, list[float]]
) -> tuple[bool, list[tuple[str, int]]]:
    with _ONE_AT_A_TIME:
        definition = _batch_definition()
        import great_expectations as gx
        import pandas as pd

        # Shorter columns are padded with nulls, which an expectation passes over.
        frame = pd.DataFrame({rule: pd.Series(columns[rule], dtype=float) for rule in columns})
        expectations = [
            gx.expectations.ExpectColumnValuesToBeBetween(
                column=rule.name, min_value=rule.low, max_value=rule.high, catch_exceptions=False
            )
            for rule in rules
        ]
        outcome = definition.get_batch({"dataframe": frame}).validate(
            gx.ExpectationSuite(name, expectations), result_format=_EVERY_UNEXPECTED_ROW
        )
    return bool(outcome.success), [
        (result.expectation_config.kwargs["column"], row)
        for result in outcome.results
        for row in result.result["unexpected_index_list"]
    ]


@cache
def _batch_definition() -> Any:
    gx = import_great_expectations()
    from great_expectations.data_context.types import base

    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        analytics_enabled=False,
        progress_bars=base.ProgressBarsConfig(globally=False),
    )
    source = gx.get_context(config, mode="ephemeral").data_sources.add_pandas("checks")
    return source.add_dataframe_asset("measures").add_batch_definition_whole_dataframe("all")
