"""Gives each planted statement an exchange of its own, as the position and distance require."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from ctx_pipeline.errors import BadInputError
from ctx_pipeline.scripts.generator.cell import Cell
from ctx_pipeline.scripts.generator.grammar import pick, seeded, shuffled
from ctx_pipeline.scripts.generator.needles import Needle
from ctx_pipeline.scripts.generator.statements import Statement

# Facts at one position stand side by side. Further off than this, the label would mislead.
_POSITION_TOLERANCE = 1 / 3


@dataclass(frozen=True, slots=True)
class Layout:
    """Exchange `n` holds turns `2n` and `2n + 1`."""

    planted: dict[int, Statement]
    hops: list[list[int]]
    """For each needle, the exchanges that hold its hops."""
    asked_after: list[int]
    """For each needle, the last turn before its probe."""


def lay_out(needles: Sequence[Needle], cell: Cell, exchanges: int, seed: str) -> Layout:
    """Raises BadInputError, with the cause, where the factors cannot all hold."""
    needed = sum(len(n.hops) + len(n.outdated) + len(n.distractors) for n in needles)
    if needed > exchanges:
        enough = 100 * math.ceil(1.1 * needed * cell.length / exchanges / 100)
        raise BadInputError(
            f"{needed} facts, updates and distractors need a user turn each, and this length has "
            f"{exchanges}; raise length to about {enough}"
        )
    if cell.distance != "end" and cell.distance > 2 * exchanges:
        raise BadInputError(f"the conversation has only {2 * exchanges} turns; lower distance")

    free = list(range(exchanges))
    rng = seeded(seed, "layout")
    first, last = _room_for_facts(needles, cell, exchanges)
    hops, asked_after = [], []
    for needle, wanted in zip(needles, _wanted(cell, exchanges, first, last, rng), strict=True):
        start = _nearest(free, wanted, first, last, needle, cell)
        if cell.position != "spread" and abs(start - wanted) > _POSITION_TOLERANCE * exchanges:
            raise BadInputError(
                f"a fact would lie at {start / (exchanges - 1):.2f}, to leave room for the other "
                "facts, their updates and the distance; raise length, or change position"
            )
        free.remove(start)
        after = 2 * exchanges - 1 if cell.distance == "end" else 2 * start + cell.distance - 1
        hops.append([start, *(_take(free, start, after // 2, rng) for _ in needle.hops[1:])])
        asked_after.append(after)

    planted: dict[int, Statement] = {}
    # Those with the least room choose first.
    in_order = sorted(range(len(needles)), key=lambda number: hops[number][0])
    for number in in_order:
        needle = needles[number]
        planted.update(zip(hops[number], needle.hops, strict=True))
        earlier = sorted(_take(free, 0, hops[number][0], rng) for _ in needle.outdated)
        planted.update(zip(earlier, needle.outdated, strict=True))
    for number in in_order:
        for distractor in needles[number].distractors:
            planted[_take(free, 0, asked_after[number] // 2, rng)] = distractor
    return Layout(planted, hops, asked_after)


def _room_for_facts(needles: Sequence[Needle], cell: Cell, exchanges: int) -> tuple[int, int]:
    """The first and last exchange that leave room for what must come before and after a fact."""
    before = sum(len(needle.outdated) for needle in needles)
    last = exchanges - 1 - sum(len(needle.hops) - 1 for needle in needles)
    if cell.distance == "end":
        return before, last
    distractors = sum(len(needle.distractors) for needle in needles)
    spare = max(0, (cell.distance - 1) // 2 - sum(len(needle.hops) for needle in needles))
    return before + max(0, distractors - spare), min(last, (2 * exchanges - cell.distance) // 2)


def _wanted(cell: Cell, exchanges: int, first: int, last: int, rng: Random) -> list[float]:
    if cell.position != "spread":
        return [cell.position * (exchanges - 1)] * cell.facts
    shares = shuffled(rng, [(part + rng.random()) / cell.facts for part in range(cell.facts)])
    return [first + share * (last - first) for share in shares]


def _nearest(
    free: list[int], wanted: float, first: int, last: int, needle: Needle, cell: Cell
) -> int:
    """The free exchange nearest to `wanted` that has room for the needle's second hop."""
    reach = free[-1] if cell.distance == "end" else (cell.distance - 1) // 2
    later = len(needle.hops) - 1
    allowed = range(bisect_left(free, first), min(bisect_right(free, last), len(free) - later))
    starts = [free[at] for at in allowed if free[at + later] - free[at] <= reach]
    if not starts:
        raise BadInputError(
            "the facts do not fit between their updates and distractors and their probes; "
            "raise length, or change distance"
        )
    at = bisect_left(starts, wanted)
    return min(starts[max(0, at - 1) : at + 1], key=lambda start: abs(start - wanted))


def _take(free: list[int], first: int, last: int, rng: Random) -> int:
    allowed = range(bisect_left(free, first), bisect_right(free, last))
    if not allowed:
        raise BadInputError(
            "the updates and distractors do not fit before their probes; "
            "raise length, distance or position"
        )
    return free.pop(pick(rng, allowed))
