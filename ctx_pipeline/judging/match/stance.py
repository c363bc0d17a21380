"""Whether an answer stands by a term: it may deny it, call it outdated, or list it as a guess."""

import re
from collections.abc import Collection, Iterator

from ctx_pipeline.judging.match.alignment import same_sort, value_fit
from ctx_pipeline.judging.match.quantities import Fit
from ctx_pipeline.judging.match.terms import Kind, Term, Terms

_CLAUSE_ENDS = frozenset([*",;:.!?()\n", *"but however although though because while and".split()])
_SENTENCE_ENDS = frozenset(".!?\n")
_REACH = 12
_DENIED = re.compile(
    r"\b(?:(?:not|never|neither|nor|no longer)(?! only| just| until)(?: \w+)?|no|without|"
    r"instead of|rather than|other than|not (?:know|sure|recall|remember|certain|say|think|"
    r"believe|confirm)(?: \w+)*)(?: (?:a|an|the|in|on|at|by|to|from|be|been|your|my|dr))* $"
)
_DENIED_AFTER = re.compile(r"(?:is|was|are|were) (?:wrong|incorrect|not (?:it|right|correct))\b")
_OUTDATED = re.compile(r"\b(?:originally|previously|initially|formerly|used to be|was)\b")
_REPLACED = re.compile(r"\b(?:now|(?:chang|mov|updat|switch|reschedul|correct)ed (?:it )?to)\b")
_CHANGED_FROM = re.compile(
    r"\b(?:chang|mov|updat|switch|reschedul|rais|increas|reduc|lower|push|went)\w*"
    r"(?: \w+){0,3} from(?: \w+)? $"
)
_GUESSING = re.compile(
    r"\b(?:either|perhaps|maybe|possibly|(?:could|might|may) (?:be|have been)|"
    r"(?:one|any) of (?:these|the following)|candidates|possibilities|or else)\b"
)


def denied(terms: Terms, place: int) -> bool:
    """Whether the term stands under a negation."""
    before = _text(terms, _clause_start(terms, place), place)
    return bool(_DENIED.search(before) or _DENIED_AFTER.match(_text(terms, place + 1, place + 5)))


def outdated(terms: Terms, place: int) -> bool:
    """Whether the term is given as an old value that another has replaced."""
    before = _text(terms, _clause_start(terms, place), place)
    after = _text(terms, place + 1, place + _REACH)
    if _CHANGED_FROM.search(before):
        return " to " in f" {after}"
    replaced = _OUTDATED.search(before) and not _REPLACED.search(before) and _REPLACED.search(after)
    return bool(replaced) and any(
        _is_like(terms[place], term) and term.key != terms[place].key
        for term in terms[place + 1 : place + _REACH + 4]
    )


def rival(answer: Terms, places: Collection[int], known: Collection[str]) -> Term | None:
    """A candidate that the answer offers beside the one at `places`, without choosing.

    `known` holds the keys of the question and of every gold answer, which are no rivals.
    """
    first, last = min(places), max(places)
    model = next((answer[place] for place in sorted(places) if answer[place].is_value), None)
    values = [answer[place] for place in places if answer[place].is_value]

    def is_new(place: int) -> bool:
        term = answer[place]
        if not term.is_content or place in places or term.key in known:
            return False
        return not any(value_fit(value, term, rough=False) > Fit.NONE for value in values)

    items = list(_items(answer, is_new))
    others = [item for item in items if not any(place in places for place in item[0])]
    rivals = [answer[new[0]] for _, new in others if new]
    if not rivals:
        return None
    for side in (range(last + 1, last + 4), range(first - 1, first - 4, -1)):
        near = [place for place in side if 0 <= place < len(answer)]
        link = next((place for place in near if answer[place].key == "or"), None)
        between = near[: near.index(link)] if link is not None else []
        if link is not None and not any(answer[p].key in _SENTENCE_ENDS | {"("} for p in between):
            beyond = range(link + side.step, link + 4 * side.step, side.step)
            other = next((p for p in beyond if 0 <= p < len(answer) and answer[p].is_content), None)
            if other is not None and is_new(other) and _is_choice(answer, model, other):
                return answer[other]
    text = _text(answer, max(0, first - 2 * _REACH), last + 2 * _REACH)
    short = [new for item, new in others if new and len(item) <= 6]
    if len(short) >= 2 and _GUESSING.search(text):
        return answer[short[0][0]]
    is_bare_list = len(short) >= 3 and len(short) >= len(others) - 1
    return answer[short[0][0]] if is_bare_list else None


def _is_choice(answer: Terms, model: Term | None, other: int) -> bool:
    """ "Or" also joins two names for one thing, such as a length in two units."""
    if model:
        return answer[other].is_value and same_sort(model, answer[other])
    return True


def _items(answer: Terms, is_new) -> Iterator[tuple[list[int], list[int]]]:
    item: list[int] = []
    for place, term in enumerate((*answer, Term(Kind.MARK, ".", "."))):
        if term.key in (",", ";", ":", ".", "\n", "or", "/"):
            if item:
                yield item, [p for p in item if is_new(p)]
            item = []
        else:
            item.append(place)


def _is_like(one: Term, other: Term) -> bool:
    return (
        other.is_value and same_sort(one, other) if one.is_value else other.capital == one.capital
    )


def _clause_start(terms: Terms, place: int) -> int:
    start = place
    while start > max(0, place - _REACH) and terms[start - 1].key not in _CLAUSE_ENDS:
        start -= 1
    return start


def _text(terms: Terms, start: int, end: int) -> str:
    return "".join(f"{term.letters or term.text} " for term in terms[start:end])
