import json

import pytest

from ctx_pipeline.analysis.curves import CURVES, retention_curves
from ctx_pipeline.analysis.settings import AnalysisSettings
from ctx_pipeline.tables import JUDGMENTS, frame
from ctx_pipeline_tests.support.judged import judged


def curve(marks, dimension, **values):
    columns = {name: lambda _, __, probe, of=of: of[probe] for name, of in values.items()}
    table = retention_curves(judged({"rag": marks}, **columns), AnalysisSettings())
    return table.filter(dataset="all", dimension=dimension)


@pytest.mark.parametrize(
    ("dimension", "values", "expected"),
    [
        ("position", {"position": [0, 0.2, 0.5, 1]}, {"primacy": 0.75, "middle": 0, "recency": 1}),
        ("distance", {"distance": [10, 2, 2, None]}, {"2": 0.25, "10": 1}),
        ("overlap", {"overlap": [0, 0.1, 0.5, 1]}, {"0-25%": 0.75, "50-75%": 0, "75-100%": 1}),
        ("category", {"category": ["b", "a", "b", None]}, {"a": 0.5, "b": 0.5}),
        (
            "context_length",
            {"history_tokens": [1950, 2100, 7900, 8300]},
            {"1950-2100": 0.75, "7900-8300": 0.5},
        ),
    ],
)
def test_recall_is_traced_along_each_dimension_in_order(dimension, values, expected):
    found = curve("1101 1001", dimension, **values).select("level", "frr").rows()
    assert found == list(expected.items())


def test_each_factor_is_a_dimension_apart_from_the_column_of_its_name():
    settings = [(16, "end", True), (4, 0.5, False), (4, "end", False)]
    factors = [json.dumps({"facts": a, "position": b, "updated": c}) for a, b, c in settings]
    levels = {
        name: curve("101 100", f"factor:{name}", factors=factors).select("level", "frr").rows()
        for name in ("facts", "position", "updated")
    }
    assert levels == {
        "facts": [("4", 0.25), ("16", 1)],
        "position": [("0.5", 0), ("end", 0.75)],
        "updated": [("false", 0.25), ("true", 1)],
    }


def test_a_factor_with_many_values_from_below_zero_is_binned_evenly():
    factors = [json.dumps({"shift": value}) for value in range(-10, 11)]
    found = curve("1" * 21, "factor:shift", factors=factors)
    assert (len(found), found["probes"].sum()) == (6, 21)


def test_a_level_has_an_interval_only_with_several_conversations():
    found = curve("11 0 1", "category", category=["shared", "alone"])
    bounds = dict(found.select("level", "frr_low").iter_rows())
    assert bounds["alone"] is None
    assert 0 < bounds["shared"] < 2 / 3


@pytest.mark.parametrize("run", [frame(JUDGMENTS), judged({"rag": "10"})])
def test_nothing_to_trace_gives_an_empty_table(run):
    assert retention_curves(run, AnalysisSettings()).equals(frame(CURVES))
