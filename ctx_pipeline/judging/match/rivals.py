"""Finds the other candidates in an answer that offers several without choosing."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from ctx_pipeline.judging.match import stance
from ctx_pipeline.judging.match.alignment import same_sort, value_fit
from ctx_pipeline.judging.match.question import Asks, Question
from ctx_pipeline.judging.match.terms import Term, Terms

_SEPARATORS = frozenset([*",;:.!?/\n", "or", "and"])
_SHORT_ITEM = 5
_LONG_LIST = 3
_LIST_LINK = re.compile(r"(?:[,;/\n]|and|or|\.\n)+")
_EXAMPLES = re.compile(
    r"\b(?:includ\w+|such as|variety|various|specifically|especially|namely)\b|, \w+ing \w+ \w"
)
_GUESSING = re.compile(
    r"\b(?:either|perhaps|maybe|possibly|(?:could|might|may) (?:also )?(?:be|have been)|"
    r"(?:one|any) of (?:these|the following)|candidates|possibilities|options|or else)\b"
)


class _Item(NamedTuple):
    """A stretch between separators. `new` holds the places of terms that no gold answer has."""

    link: str
    places: range
    new: list[int]


class Candidates:
    """An answer, split into the items of any list that it holds."""

    def __init__(
        self, question: Question, answer: Terms, places: Collection[int], golds: Collection[str]
    ) -> None:
        """`places` state the gold answer, and `golds` holds the keys of every gold answer."""
        self._question, self._answer, self._places, self._golds = question, answer, places, golds
        stated = {answer[place].key: answer[place] for place in sorted(places)}
        self._values = [term for term in stated.values() if term.is_value]
        self._items = list(self._split())
        self._own = [
            n for n, item in enumerate(self._items) if any(p in places for p in item.places)
        ]

    def rival(self) -> Term | None:
        """The first candidate offered beside the gold answer."""
        if not self._own:
            return None
        found = self._after_or() or self._other_value() or self._in_list()
        return self._answer[found[0]] if found else None

    def _split(self) -> Iterator[_Item]:
        start, link = 0, ""
        for place in range(len(self._answer) + 1):
            if place < len(self._answer) and self._answer[place].key not in _SEPARATORS:
                continue
            if start < place:
                places = range(start, place)
                yield _Item(link, places, [p for p in places if self._is_new(p)])
                link = ""
            start, link = place + 1, link + "".join(t.key for t in self._answer[place : place + 1])

    def _is_new(self, place: int) -> bool:
        term = self._answer[place]
        if not term.is_content or place in self._places or term.key in self._golds:
            return False
        if term.is_value and any(value_fit(value, term) for value in self._values):
            return False
        # The options of an either-or question are rivals, although the question names them.
        is_option = "or" in self._question.keys and self._stated_is_asked()
        return is_option or term.key not in self._question.keys

    def _stated_is_asked(self) -> bool:
        return self._answer[min(self._places)].key in self._question.keys

    def _after_or(self) -> list[int]:
        """ "Paris or London", unless the answer also gives Paris outright."""
        choices = []
        for own in self._own:
            item = self._items[own]
            sides = []
            if own > 0 and item.link.endswith("or") and not self._adds(item, before=True):
                sides.append((item.link, self._items[own - 1].new[::-1]))
            following = self._items[own + 1 : own + 3]
            if following and not self._adds(item, before=False):
                if following[0].link.endswith("or"):
                    sides.append((following[0].link, following[0].new))
                elif [other.link[-2:] for other in following] == [",", "or"]:
                    sides.append(("or", following[0].new and following[1].new))
            rivals = [new for link, new in sides if new and self._is_choice(link, own, new)]
            if not rivals:
                return []
            choices += rivals[0]
        return choices

    def _adds(self, item: _Item, before: bool) -> bool:
        """Whether more than a word parts the gold answer from that end of its item."""
        own = [place for place in item.places if place in self._places]
        stretch = (
            range(item.places.start, own[0]) if before else range(own[-1] + 1, item.places.stop)
        )
        terms = [self._answer[place] for place in stretch]
        return sum(term.is_content or term.key == "of" for term in terms) > 1

    def _is_choice(self, link: str, own: int, new: list[int]) -> bool:
        """ "Or" can also rename a thing: "5 km or 3.1 miles", "cell division, or mitosis"."""
        other = self._answer[new[0]]
        if self._values:
            return other.is_value and not (other.quantity and self._other_unit(other))
        ends_list = own > 1 and self._items[own - 1].link == ","
        return link != ",or" or other.capital or other.is_value or ends_list or self._guesses()

    def _other_unit(self, other: Term) -> bool:
        units = {term.quantity.dimension for term in (*self._values, other) if term.quantity}
        return len(units - {None}) > 1

    def _other_value(self) -> list[int]:
        """A second value given for the same thing: "17, 23", "17 to 23", "It is 17. It is 23."."""
        if len(self._values) != 1 or self._question.wants_several:
            return []
        (value,) = self._values
        is_count = value.quantity is not None and not value.quantity.could_be_year
        for place in self._places:
            for near in (place - 1, place + 1):
                if 0 <= near < len(self._answer) and self._is_twin(value, near):
                    return [near]
        for item in self._items:
            own = [place for place in item.places if place in self._places]
            if len(item.new) != 1 or not same_sort(value, self._answer[other := item.new[0]]):
                continue
            if stance.denied(self._answer, other) or stance.outdated(self._answer, other):
                continue
            if own:
                link = self._answer[(own[0] + other) // 2].key
                changed = stance.outdated(self._answer, own[0])
                if is_count and abs(own[0] - other) == 2 and link in ("-", "to") and not changed:
                    return item.new
            elif all(not self._items[own].new for own in self._own) and self._reads_alike(item):
                return item.new
        return []

    def _is_twin(self, value: Term, place: int) -> bool:
        other = self._answer[place]
        return (
            self._is_new(place)
            and other.kind is value.kind
            and len(other.text) == len(value.text) > 2
            and same_sort(value, other)
        )

    def _reads_alike(self, item: _Item) -> bool:
        """Whether the item says no more about its value than the gold answer's item does."""
        own = {self._answer[place].key for n in self._own for place in self._items[n].places}
        said = {self._answer[p].key for p in item.places if self._answer[p].is_content}
        return len(said - own) == 1 and not any(
            self._answer[p].key in ("from", "than") for p in item.places if p != item.new[0]
        )

    def _in_list(self) -> list[int]:
        """Many short items, of which the gold answer is only one."""
        others = [item for item in self._items if item.new and not self._holds_gold(item)]
        short = [item for item in others if len(item.new) <= _SHORT_ITEM]
        stands_alone = all(len(self._items[own].new) <= 1 for own in self._own)
        if not short or not stands_alone or len(short) < len(others) - 1:
            return []
        if self._guesses() and (len(short) > 1 or self._guesses(short[0])):
            return short[0].new
        run = self._run()
        if _EXAMPLES.search(stance.spelled(self._answer, 0, run[:2][-1].places.stop)):
            return []
        listed = [
            item
            for item in run
            if 0 < len(item.new) <= _SHORT_ITEM
            and not self._holds_gold(item)
            and (item is run[0] or self._is_plain(item))
        ]
        alike = [item for item in listed if self._shape(item.new) == self._shape(self._places)]
        is_bare = all(map(self._is_plain, self._items))
        if self._question.wants_several and not is_bare:
            return []
        # In a sentence, unlike items describe the thing that was named. An address has three.
        is_short_list = is_bare and self._question.asks in (Asks.PERSON, Asks.VALUE)
        with_gold = max(1, sum(map(self._holds_gold, self._items)) - len(self._own) + 1)
        if len(listed if is_bare else alike) >= _LONG_LIST * with_gold:
            return listed[0].new
        return alike[0].new if is_short_list and len(alike) >= 2 * with_gold else []

    def _run(self) -> list[_Item]:
        """The items that are listed with the gold answer's first."""
        first = last = self._own[0]
        while first > 0 and _LIST_LINK.fullmatch(self._items[first].link):
            first -= 1
        while last + 1 < len(self._items) and _LIST_LINK.fullmatch(self._items[last + 1].link):
            last += 1
        return self._items[first : last + 1]

    def _shape(self, places: Collection[int]) -> str:
        term = self._answer[max(places)]
        return "value" if term.is_value else "name" if term.capital else "word"

    def _holds_gold(self, item: _Item) -> bool:
        return any(
            place in self._places
            or (term.is_content and term.key in self._golds and term.key not in self._question.keys)
            for place in item.places
            for term in [self._answer[place]]
        )

    def _is_plain(self, item: _Item) -> bool:
        """Whether the item is a bare name, value or phrase, rather than a clause."""
        return (
            sum(not self._answer[p].is_content and self._answer[p].key != "-" for p in item.places)
            <= 1
        )

    def _guesses(self, item: _Item | None = None) -> bool:
        places = item.places if item else range(len(self._answer))
        return bool(_GUESSING.search(stance.spelled(self._answer, places.start, places.stop)))
