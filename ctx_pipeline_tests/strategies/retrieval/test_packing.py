import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ctx_pipeline.strategies.context import Ruler
from ctx_pipeline.strategies.retrieval.packing import best_first, clipper, pack
from ctx_pipeline_tests.support.fakes import WordTokenizer, conversation

RULER = Ruler(WordTokenizer())


def packed(sizes, tokens):
    turns = conversation(*("word " * (size - 1) for size in sizes))
    chosen = pack(np.arange(len(sizes)), turns, np.array(sizes), tokens, RULER, clipper(RULER))
    return {position: RULER.size(turn) for position, turn in chosen.items()}


@given(st.lists(st.integers(1, 30), max_size=30), st.integers(30, 200))
def test_takes_what_a_plain_greedy_loop_takes(sizes, tokens):
    expected = {}
    for position, size in enumerate(sizes):
        if size + sum(expected.values()) <= tokens:
            expected[position] = size
    assert packed(sizes, tokens) == expected


def test_a_turn_over_the_budget_gets_half_of_it_or_all_that_the_others_leave():
    assert packed([500, 20, 20, 20], 100) == {0: 50, 1: 20, 2: 20}
    assert packed([500, 20], 100) == {0: 80, 1: 20}


def test_rounding_error_does_not_decide_between_equal_scores():
    assert best_first(np.array([0.3 + 1e-9, 0.3, 0.9])).tolist() == [2, 1, 0]
