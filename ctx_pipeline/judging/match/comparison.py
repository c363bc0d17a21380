"""Compares an answer with one gold answer."""

from enum import IntEnum
from typing import NamedTuple

from ctx_pipeline.judging.match import stance
from ctx_pipeline.judging.match.alignment import align
from ctx_pipeline.judging.match.terms import read_terms


class Outcome(IntEnum):
    """What the answer makes of a gold answer, from worst to best."""

    ABSENT = 0
    DIFFERENT = 1
    OVERLAP = 2
    PART = 3
    UNCOMMITTED = 4
    STATED = 5


class Finding(NamedTuple):
    """An outcome, and the sentence that explains it."""

    outcome: Outcome
    reason: str


def compare(question: str, gold: str, answer: str) -> Finding:
    """Whether the answer holds, and stands by, all that the gold answer adds to the question."""
    asked = {term.key for term in read_terms(question)}
    terms, given = read_terms(gold), read_terms(answer)
    content = [index for index, term in enumerate(terms) if term.is_content]
    wanted = [index for index in content if terms[index].key not in asked] or content
    wanted = wanted or [index for index, term in enumerate(terms) if term.letters]
    found = align(terms, given).full
    if missing := [terms[index].text for index in wanted if index not in found]:
        outcome = Outcome.OVERLAP if 2 * len(missing) <= len(wanted) else Outcome.ABSENT
        return Finding(outcome, f'The answer lacks "{" ".join(missing)}".')
    if not wanted:
        return Finding(Outcome.ABSENT, "The gold answer holds no words.")
    if all(stance.denied(given, p) for p in found[wanted[0]]) and not stance.denied(
        terms, wanted[0]
    ):
        return Finding(Outcome.UNCOMMITTED, f'The answer denies "{gold}".')
    known = asked | {term.key for term in terms}
    if other := stance.rival(given, {found[index][0] for index in wanted}, known):
        return Finding(Outcome.UNCOMMITTED, f'The answer also offers "{other.text}".')
    return Finding(Outcome.STATED, f'The answer states "{gold}".')
