import polars as pl
import pytest

from ctx_pipeline.analysis.curves import retention_curves
from ctx_pipeline.analysis.efficiency import EFFICIENCY, efficiency_table
from ctx_pipeline.analysis.settings import AnalysisSettings
from ctx_pipeline.analysis.significance import significance_table
from ctx_pipeline.tables import CONVERSATIONS, JUDGMENTS, frame
from ctx_pipeline_tests.support.judged import costed, judged, row, shuffled, whole_run

SETTINGS = AnalysisSettings()


def table_of(judgments, conversations=None, **more):
    conversations = frame(CONVERSATIONS) if conversations is None else conversations
    return efficiency_table(judgments, conversations, SETTINGS, **more)


def test_the_columns_start_as_documented():
    assert " ".join(list(EFFICIENCY)[:16]) == (
        "dataset strategy probes unscored frr frr_low frr_high frr_lenient auc_frr "
        "evidence_retained avg_context_tokens llm_calls_per_run memory_tokens_per_run cost_usd "
        "retention_vs_baseline_pct context_reduction_pct"
    )


def test_unscored_probes_are_never_wrong_and_leave_a_range_open():
    found = row(table_of(judged({"full": "111p0 1eeo0"})), "full")
    assert (found["probes"], found["unscored"], found["overflow"]) == (10, 3, 1)
    assert (found["frr"], found["frr_lenient"]) == pytest.approx((4 / 7, 5 / 7))
    assert (found["frr_worst"], found["frr_best"], found["status"]) == (0.4, 0.7, "overflow")


def test_what_cannot_be_known_is_empty():
    found = row(table_of(judged({"rag": "10 11"})), "rag")
    unknown = "auc_frr evidence_retained avg_context_tokens llm_calls_per_run cost_usd memory_lost"
    unknown += " retention_vs_baseline_pct context_reduction_pct judge_cost_usd projected_cost_usd"
    assert {name: found[name] for name in unknown.split()} == dict.fromkeys(unknown.split())


def test_probes_that_were_not_asked_are_not_unscored():
    run = judged({"rag": "nn nn"}, evidence_retained=lambda _, script, probe: script + probe > 0)
    found = row(table_of(run), "rag")
    assert (found["unscored"], found["status"]) == (0, "retention_only")
    assert (found["frr"], found["frr_best"], found["evidence_retained"]) == (None, None, 0.75)


def test_auc_weighs_each_distance_alike():
    run = judged({"rag": "1110 1110"}, distance=lambda _, __, probe: 20 if probe == 3 else 2)
    found = row(table_of(run), "rag")
    assert (found["frr"], found["auc_frr"]) == (0.75, 0.5)


def test_many_distances_are_binned_by_doubling():
    # 1 | 2 | 3-5 | 6-11 | 12-22: only the last of five bins is wrong.
    run = judged({"rag": "1" * 11 + "0" * 11}, distance=lambda _, __, probe: probe + 1)
    assert row(table_of(run), "rag")["auc_frr"] == 0.8


def test_each_miss_is_blamed_on_the_memory_or_the_model():
    held = [True, False, False, True, None]
    run = judged({"rag": "100p0"}, evidence_retained=lambda _, __, probe: held[probe])
    found = row(table_of(run), "rag")
    assert (found["misses"], found["memory_lost"], found["model_missed"]) == (4, 2, 1)


def test_always_declining_shows_in_the_answerable_probes():
    found = row(table_of(judged({"rag": "0111 0111"}, abstain=lambda _, __, p: p > 0)), "rag")
    assert (found["frr"], found["frr_answerable"], found["frr_abstention"]) == (0.75, 0, 1)


def test_recall_and_size_are_set_against_the_baseline():
    sizes = {"full": 2000, "rag": 500}
    run = judged({"full": "11 11", "rag": "11 10"}, context_tokens=lambda name, *_: sizes[name])
    found = row(table_of(run), "rag")
    assert (found["retention_vs_baseline_pct"], found["context_reduction_pct"]) == (75, 75)


def test_calls_are_per_run_and_cost_is_the_total():
    run = judged({"rag": "1 1 0"}, latency_s=lambda _, script, __: script + 1.0, judge_cost_usd=0.5)
    calls = {"answer_calls": 1, "memory_calls": 4, "memory_tokens": 70, "cost_usd": 0.25}
    found = row(table_of(run, costed(run, {"rag": 1000}, 0.002, **calls)), "rag")
    assert (found["llm_calls_per_run"], found["memory_tokens_per_run"]) == (5, 70)
    assert (found["cost_usd"], found["judge_cost_usd"], found["projected_cost_usd"]) == (
        0.75,
        1.5,
        2,
    )
    assert (found["latency_p50_s"], found["latency_p95_s"]) == (2, 2.9)


def test_one_unknown_price_makes_the_cost_unknown():
    run = judged({"rag": "1 1"})
    parts = [costed(run[:1], {"rag": 10}, 1.0, cost_usd=1.0), costed(run[1:], {"rag": 10})]
    found = row(table_of(run, pl.concat(parts)), "rag")
    assert (found["cost_usd"], found["projected_cost_usd"], found["projected_tokens"]) == (
        None,
        None,
        10,
    )


@pytest.mark.parametrize("price", [None, 0.0, 1e-6])
def test_a_strategy_breaks_even_where_it_stays_under_full(price):
    totals = {
        "full": [100, 400, 900, 1600],
        "summary": [90, 500, 850, 1100],
        "dear": [50, 300, 900, 1700],
        "same": [100, 400, 900, 1600],
    }
    run = judged(dict.fromkeys(totals, "1 1"))
    table = table_of(run, costed(run, totals, price)).filter(dataset="all")
    found = dict(table.select("strategy", "break_even_turns").iter_rows())
    assert found == {"full": None, "summary": 30, "dear": None, "same": None}


@pytest.mark.parametrize(
    ("marks", "expected"),
    [
        ("1111111111 1111111110 1111111100 1111111111", (2000, False)),
        ("1111111111 1111111111 1111111110 1111111110", (8000, True)),
        ("1111111111 1111111111 1111111111 oooooooooo", (4000, False)),
        ("0000000000 1111111111 1111111111 1111111111", (None, None)),
    ],
)
def test_effective_context_ends_where_recall_first_falls_under_85_percent(marks, expected):
    run = judged({"full": marks}, history_tokens=lambda _, script, __: 1000 * 2**script)
    found = row(table_of(run), "full")
    assert (found["effective_context_tokens"], found["holds_at_longest"]) == expected


def test_a_missing_strategy_is_shown_as_missing():
    table = table_of(judged({"full": "10"}), missing=["rag"])
    assert [(r["status"], r["frr"]) for r in (row(table, "rag"), row(table, "rag", "d"))] == [
        ("missing", None)
    ] * 2


def test_no_rows_give_an_empty_table():
    assert table_of(frame(JUDGMENTS)).equals(frame(EFFICIENCY))


def test_the_order_of_rows_changes_no_digit():
    judgments, conversations, _ = whole_run({"full": 99, "rag": 8, "notes": 6}, conversations=7)
    mixed = shuffled(judgments)
    assert table_of(mixed, shuffled(conversations)).equals(table_of(judgments, conversations))
    for table in (significance_table, retention_curves):
        assert table(mixed, SETTINGS).equals(table(judgments, SETTINGS))
