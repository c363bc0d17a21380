"""Words that an answer puts in the place of a gold answer's own."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import product

from ctx_pipeline.judging.match.terms import Kind, Term, Terms, read_terms
from ctx_pipeline.judging.match.vocabulary import CONTRASTS

_ALIKE = 0.55
_CONTRASTS = {
    key: keys
    for group in CONTRASTS
    for keys in [{read_terms(word)[0].key for word in group}]
    for key in keys
}


def find_swaps(
    gold: Terms,
    missing: Iterable[int],
    answer: Terms,
    found: Mapping[int, Sequence[int]],
    gold_keys: Collection[str],
) -> Iterator[tuple[Term, Term]]:
    """Missing terms, each with the word in its place: "diesel van" for "diesel hatchback"."""
    content = [index for index, term in enumerate(gold) if term.is_content]
    last_word = content[-1] if content and gold[content[-1]].text.islower() else None
    for index, step in product(missing, (-1, 1)):
        anchor = _neighbour(gold, index, step)
        if anchor is not None:
            # A phrase can fill the place of a last word: "went on strike" for "went bankrupt".
            is_last = step < 0 and index == last_word
            places = [
                _next_content(answer, place) if is_last else _neighbour(answer, place, -step)
                for place in found.get(anchor, ())
            ]
            others = [answer[p] for p in places if p is not None and answer[p].key not in gold_keys]
            if others and len(others) == len(places):
                yield gold[index], others[0]


def find_opposite(term: Term, given: Iterable[Term]) -> Term | None:
    """A word that excludes this one, as "right" does "left"."""
    group = _CONTRASTS.get(term.key)
    return next((other for other in given if other.key in group), None) if group else None


def is_another_thing(gold: Terms, wanted: Term, given: Term) -> bool:
    """Whether the swap cannot be a synonym, though a small model might take it for one.

    Such are a part of a hyphenated identifier, and a look-alike: cefazolin for cefprozil.
    """
    is_identifier = len(gold) > 2 and all(term.key == "-" for term in gold[1::2])
    likeness = SequenceMatcher(None, wanted.letters[:40], given.letters[:40]).ratio()
    return is_identifier or likeness >= _ALIKE


def _neighbour(terms: Terms, place: int, step: int) -> int | None:
    """The place of the next term in that direction, past a hyphen, if it carries meaning."""
    for near in (place + step, place + 2 * step):
        if 0 <= near < len(terms) and terms[near].key != "-":
            return near if terms[near].is_content else None
    return None


def _next_content(terms: Terms, place: int) -> int | None:
    for near in range(place + 1, min(place + 4, len(terms))):
        if terms[near].is_content:
            return near
        if terms[near].kind is Kind.MARK and terms[near].key != "-":
            break
    return None
