"""One level of every factor."""

from typing import Literal, NamedTuple, get_args

Filler = Literal["coherent", "shuffled"]
ProbeKind = Literal["single_hop", "multi_hop", "abstain", "procedural", "mixed"]
Wording = Literal["literal", "paraphrased"]

CHOICES = {"filler": get_args(Filler), "probe": get_args(ProbeKind), "wording": get_args(Wording)}


class Cell(NamedTuple):
    """The recipe of a script. `Grid` describes the factors."""

    length: int = 4000
    facts: int = 4
    position: float | Literal["spread"] = "spread"
    distance: int | Literal["end"] = "end"
    distractors: int = 0
    updates: int = 0
    filler: Filler = "coherent"
    probe: ProbeKind = "single_hop"
    wording: Wording = "literal"
