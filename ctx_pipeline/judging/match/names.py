"""Names: which parts may be left out or shortened, and which make it another name."""

import re
from collections.abc import Collection
from itertools import dropwhile
from typing import NamedTuple

from ctx_pipeline.judging.match.terms import Kind, Term, Terms
from ctx_pipeline.judging.match.vocabulary import (
    KINDS_OF_THING,
    NAME_PARTICLES,
    NAME_SUFFIXES,
    NICKNAMES,
    TITLES,
)

_FOOTNOTED = re.compile(r"([A-Z][a-z]{2,})\d{1,2}")
_ADDITIONS = TITLES | NAME_SUFFIXES
_SHORT_ANSWER = 4
_LONGEST_NAME = 8


class Name(NamedTuple):
    """A name in a gold answer: the positions of its parts, and the parts."""

    indices: list[int]
    parts: list[Term]


class Mention(NamedTuple):
    """Where an answer gives parts of a name, and any word that stands in another part's place."""

    places: dict[int, int]
    intruder: Term | None


def find_names(gold: Terms) -> list[Name]:
    """The runs of capitalised words, without their titles and particles."""
    runs: list[list[int]] = [[]]
    for index, term in enumerate(gold):
        is_initial = term.text == "I" and index > 0
        if len(runs[-1]) == _LONGEST_NAME:
            runs.append([])
        if term.capital or (is_initial and gold[index - 1].kind is Kind.WORD):
            runs[-1].append(index)
        elif term.text not in NAME_PARTICLES and runs[-1]:
            runs.append([])
    names = []
    for run in filter(None, runs):
        # Any word has a capital at the start of a sentence.
        opens_phrase = run == [0] and any(term.is_content for term in gold[1:3])
        is_placed = [term.capital or term.text for term in gold[1:3]] in (
            ["of", True],
            ["in", True],
        )
        if not opens_phrase or is_placed or gold[0].text.isupper() or gold[1].text == ",":
            untitled = dropwhile(lambda index: gold[index].letters in TITLES, run)
            indices = [i for i in untitled if gold[i].letters not in NAME_SUFFIXES] or run
            names.append(Name(indices, [gold[index] for index in indices]))
    return names


def mentions(name: Name, answer: Terms, found: dict[int, list[int]]) -> list[Mention]:
    """Each place where the answer gives a part of the name, with the parts that stand beside it."""
    at = [set(found.get(index, ())) for index in name.indices]
    result = []
    for part, places in enumerate(at):
        for place in sorted(places) if len(name.parts[part].text) > 1 or len(at) == 1 else ():
            given = {part: place}
            intruders = [_extend(name, answer, at, given, part, step) for step in (-1, 1)]
            result.append(Mention(given, intruders[0] or intruders[1]))
    return result


def identifies(name: Name, mention: Mention, asked: Collection[str], is_person: bool) -> bool:
    """Whether the parts given are enough to tell who or what is meant."""
    given = mention.places.keys()
    if len(given) == len(name.parts):
        return True
    if mention.intruder or all(name.parts[part].key in asked for part in given):
        return False
    left_out = [term for part, term in enumerate(name.parts) if part not in given]
    if all(term.key in asked or term.letters in KINDS_OF_THING for term in left_out):
        return any(name.parts[part].letters not in KINDS_OF_THING for part in given)
    last = len(name.parts) - 1
    if last in given and len(given) > 1:
        return is_person or 0 in given
    is_thing = any(term.letters in KINDS_OF_THING for term in name.parts)
    return is_person and not is_thing and (last in given or 0 in given)


def _extend(
    name: Name, answer: Terms, at: list[set[int]], given: dict[int, int], part: int, step: int
) -> Term | None:
    """Adds the parts that follow in one direction. Returns the word that breaks the run, if any."""
    place, intruder, skipped = given[part], None, 0
    while remaining := range(part + step, len(at) if step > 0 else -1, step):
        if (joined := next((p for p in remaining if place in at[p]), None)) is not None:
            given[part := joined] = place
            continue
        place += step
        if not 0 <= place < len(answer):
            break
        term = answer[place]
        same = [p for p in remaining if place in at[p] or _stands_for(name, p, term)]
        if same:
            # An added middle name is harmless, unless it takes the place of the right one.
            if intruder and same[0] != part + step:
                break
            given[part := same[0]] = place
            intruder = None
        elif term.text in NAME_PARTICLES or term.text == '"' or term.letters in _ADDITIONS:
            continue
        elif _could_be_name(answer, term) and skipped < 2:
            intruder, skipped = intruder or term, skipped + 1
        else:
            break
    return intruder


def _stands_for(name: Name, part: int, term: Term) -> bool:
    wanted = name.parts[part]
    if footnoted := _FOOTNOTED.fullmatch(term.text):
        return footnoted[1] == wanted.text
    if term.kind is not Kind.WORD and not term.text.isupper():
        return False
    short, long = sorted((wanted, term), key=lambda one: len(one.text))
    if short.text.isupper() and len(short.text) <= 2 and not long.text.isupper():
        return short.letters[0] == long.letters[:1] and len(short.text) + part < len(name.parts)
    return part == 0 and frozenset((wanted.letters, term.letters)) in NICKNAMES


def _could_be_name(answer: Terms, term: Term) -> bool:
    if term.kind is not Kind.WORD:
        return False
    return term.capital or (len(answer) <= _SHORT_ANSWER and not any(t.capital for t in answer))
