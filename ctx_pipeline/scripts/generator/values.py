"""Names, numbers and dates, drawn so that no answer ever turns up by chance."""

from collections.abc import Callable
from random import Random

from ctx_pipeline.scripts.generator.grammar import grammar, pick

_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"


def _name(rng: Random, part: str) -> str:
    return pick(rng, grammar().names[part])


_MAKERS: dict[str, Callable[[Random], str]] = {
    "money": lambda rng: f"${pick(rng, range(120, 9900)):,}",
    "code": lambda rng: (
        f"{pick(rng, _LETTERS)}{pick(rng, _LETTERS)}-{pick(rng, range(1000, 9999))}"
    ),
    "number": lambda rng: str(pick(rng, range(101, 999))),
    "extension": lambda rng: str(pick(rng, range(2100, 9999))),
    "weight": lambda rng: f"{pick(rng, range(11, 99))}.{pick(rng, range(1, 10))}",
    "few": lambda rng: str(pick(rng, range(2, 13))),
    "day": lambda rng: f"{pick(rng, range(1, 29))} {_name(rng, 'month')}",
    "month": lambda rng: _name(rng, "month"),
    "weekday": lambda rng: _name(rng, "weekday"),
    "person": lambda rng: f"{_name(rng, 'first')} {_name(rng, 'last')}",
    "town": lambda rng: _name(rng, "town_start") + _name(rng, "town_end"),
    "firm": lambda rng: f"{_name(rng, 'last')} {_name(rng, 'firm_end')}",
    "codeword": lambda rng: f"{_name(rng, 'tint')} {_name(rng, 'creature')}",
}


class Values:
    """Draws values for one script, never one that has been reserved."""

    def __init__(self) -> None:
        self._reserved: set[str] = set()

    def draw(self, rng: Random, kind: str) -> str:
        while _key(value := _MAKERS[kind](rng)) in self._reserved:
            pass
        return value

    def reserve(self, rng: Random, kind: str) -> str:
        """Draws a value that will not be drawn again."""
        value = self.draw(rng, kind)
        self._reserved.add(_key(value))
        return value


def _key(value: str) -> str:
    """$4,180, KT-4180 and 4180 all read as the same number."""
    return value.rpartition("-")[2].lstrip("$").replace(",", "")
