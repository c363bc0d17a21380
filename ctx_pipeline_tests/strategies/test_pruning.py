from ctx_pipeline.strategies.pruning import Pruning
from ctx_pipeline_tests.strategies.retrieval.histories import recalled

FACT = "Our landlord Ilse Brandt wants 1,450 euros."
CHATTER = ["Okay, that sounds good.", "Great, thanks a lot.", "Sure, no problem."] * 6


async def test_an_old_fact_outlasts_newer_small_talk():
    assert await recalled(Pruning, [FACT, *CHATTER], "?", 8, recent_messages=0) == [0]


async def test_of_two_copies_only_the_newer_is_kept():
    turns = [FACT, "Hm.", FACT, "Hm.", "Deliveries come by the side gate."]
    assert await recalled(Pruning, turns, "?", 16, recent_messages=0) == [2, 4]


async def test_a_value_that_changes_back_is_kept_after_the_change():
    turns = ["The rent is 900.", "Hm.", "The rent is 950.", "Hm.", "The rent is 900."]
    assert await recalled(Pruning, turns, "?", 10, recent_messages=0) == [2, 4]


async def test_names_and_numbers_outweigh_other_words():
    turns = ["We owe Brandt 450 euros.", "Hm.", "We like quiet sunny mornings."]
    assert await recalled(Pruning, turns, "?", 6, recent_messages=0) == [0]
    assert await recalled(Pruning, turns, "?", 6, recent_messages=0, specifics_weight=0.5) == [2]


async def test_the_latest_exchange_stays_and_the_question_plays_no_part():
    found = await recalled(Pruning, [FACT, *CHATTER], "Who is the landlord?", 40)
    assert {0, 17, 18} <= set(found)
    assert found == await recalled(Pruning, [FACT, *CHATTER], "Does it sound good?", 40)
