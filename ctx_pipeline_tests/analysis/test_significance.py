import polars as pl
import pytest
from scipy import stats

from ctx_pipeline.analysis.settings import AnalysisSettings
from ctx_pipeline.analysis.significance import SIGNIFICANCE, significance_table
from ctx_pipeline.tables import JUDGMENTS, frame
from ctx_pipeline_tests.support.judged import judged, row


def against_full(full, other, **settings):
    table = significance_table(judged({"full": full, "rag": other}), AnalysisSettings(**settings))
    return row(table, "rag", metric="frr")


def test_the_columns_start_as_documented():
    assert " ".join(list(SIGNIFICANCE)[:12]) == (
        "dataset strategy baseline metric conversations diff diff_low diff_high p_value "
        "p_permutation p_holm verdict"
    )


def test_equal_conversations_give_the_paired_t_test():
    found = against_full("1111 1110 1100 1111 1110 1111", "1000 1100 1100 1110 0000 1100")
    expected = stats.ttest_rel([1, 2, 2, 3, 0, 2], [4, 3, 2, 4, 3, 4])
    assert found["diff"] == pytest.approx(-10 / 24)
    assert found["p_value"] == pytest.approx(expected.pvalue)
    assert found["p_permutation"] == 2 / 2**5
    assert found["verdict"] == "worse"


def test_only_probes_that_both_scored_are_compared():
    found = against_full("1o1 111 oo", "10e 011 11")
    assert (found["probes"], found["conversations"], found["diff"]) == (4, 2, -0.25)


def test_repeating_the_same_answers_adds_no_certainty():
    once = judged({"full": "111 110 100 111", "rag": "100 110 000 110"})
    five = pl.concat(once.with_columns(repetition=pl.lit(n, pl.Int64)) for n in range(5))
    p = [row(significance_table(j, AnalysisSettings()), "rag", metric="frr") for j in (once, five)]
    assert p[0]["p_value"] == pytest.approx(p[1]["p_value"])


def test_one_script_id_in_two_datasets_is_two_conversations():
    a, b = (judged({"full": "11 10", "rag": "10 10"}, dataset=name) for name in "ab")
    table = significance_table(pl.concat([a, b]), AnalysisSettings())
    assert row(table, "rag", metric="frr")["conversations"] == 4
    assert row(table, "rag", "a", metric="frr")["probes"] == 4


def test_a_small_loss_within_the_margin_is_non_inferior():
    full, rag = "1111111111 " * 30, "1111111111 " * 28 + "1111111110 " * 2
    assert against_full(full, rag)["verdict"] == "non_inferior"
    assert against_full(full, rag, margin=0.01)["verdict"] == "inconclusive"


def test_a_significant_loss_is_worse_even_within_the_margin():
    found = against_full("1111111111 " * 100, "1111111111 " * 85 + "1111111110 " * 15)
    assert found["diff_low"] > -0.05
    assert found["verdict"] == "worse"


def test_holm_can_take_a_verdict_away():
    strategies = {"full": "11 11 11 11 11 11 11", "rag": "10 10 10 10 11 11 11"}
    crowd = strategies | dict.fromkeys("abc", "11 11 11 11 11 11 10")
    alone, among = (
        row(significance_table(judged(run), AnalysisSettings()), "rag", metric="frr")
        for run in (strategies, crowd)
    )
    assert (alone["verdict"], among["verdict"]) == ("worse", "inconclusive")
    assert among["p_holm"] == pytest.approx(4 * alone["p_value"])


def test_the_conversations_that_an_inconclusive_row_asks_for_settle_it():
    full, rag = "1110 1100 1111 1000 ", "1100 1110 1111 1100 "
    needed = against_full(full, rag)["conversations_needed"]
    copies = -(-needed // 4)
    assert against_full(full * copies, rag * copies)["verdict"] in ("better", "non_inferior")


def test_one_conversation_gives_a_message_and_no_certainty():
    found = against_full("1111111111", "0000000000")
    assert found["diff"] == -1
    assert {found[name] for name in ("diff_low", "p_value", "p_permutation", "p_holm")} == {None}
    assert found["verdict"] == "inconclusive"
    assert "One conversation" in found["note"]


@pytest.mark.parametrize(
    ("rag", "conversations", "verdict", "needed"),
    [
        ("11 ", 3, "inconclusive", 72),
        ("11 ", 72, "non_inferior", None),
        ("00 ", 5, "inconclusive", 6),
        ("00 ", 6, "worse", None),
    ],
)
def test_zero_variance_is_decided_by_exact_reasoning(rag, conversations, verdict, needed):
    # 0.95 ** 72 is the first power under 0.025, and 2 / 2 ** 6 the first such p under 0.05.
    found = against_full("11 " * conversations, rag * conversations)
    assert (found["verdict"], found["conversations_needed"]) == (verdict, needed)
    assert found["p_value"] is None
    assert found["diff_low"] < found["diff_high"]
    assert "no variance" in found["note"]


def test_a_strategy_with_nothing_scored_keeps_its_row():
    found = against_full("11 10", "ee ee")
    assert (found["diff"], found["verdict"], found["conversations"]) == (None, "inconclusive", 0)


def test_a_bare_name_finds_its_only_budget():
    run = judged({"full": "11 10", "rag@1200": "10 10"})
    table = significance_table(run, AnalysisSettings(baseline="rag"))
    assert set(table["baseline"]) == {"rag@1200"}


def test_without_the_baseline_the_largest_context_stands_in():
    sizes = {"oracle": 900, "rag@500": 500, "rag@800": 800}
    run = judged(dict.fromkeys(sizes, "10 11"), context_tokens=lambda name, *_: sizes[name])
    assert set(significance_table(run, AnalysisSettings())["baseline"]) == {"rag@800"}


def test_a_retention_only_run_compares_evidence_alone():
    run = judged(
        {"full": "nn nn", "rag": "nn nn"},
        evidence_retained=lambda name, _, p: name == "full" or p == 0,
    )
    table = significance_table(run, AnalysisSettings())
    assert set(table["metric"]) == {"evidence_retained"}
    assert row(table, "rag")["diff"] == -0.5


@pytest.mark.parametrize("run", [frame(JUDGMENTS), judged({"full": "10 11"})])
def test_nothing_to_compare_gives_an_empty_table(run):
    assert significance_table(run, AnalysisSettings()).equals(frame(SIGNIFICANCE))
