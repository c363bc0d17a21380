"""What a conversation would cost an agent that calls its model at every assistant turn."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ctx_pipeline.llm.protocol import Usage
from ctx_pipeline.replay.history import History
from ctx_pipeline.replay.meter import Tally
from ctx_pipeline.scripts.turn import Turn
from ctx_pipeline.strategies.context import Context, Passage, Ruler

_SAMPLED_PAIRS = 16
_POINTS = 50
# Neither OpenAI nor Anthropic caches a shorter prefix.
_SHORTEST_CACHED_PREFIX = 1024


def sampled_turns(turns: Sequence[Turn]) -> set[int]:
    """The assistant turns at which to look at the context: all, or evenly spread neighbours."""
    replies = [turn.index for turn in turns if turn.role == "assistant"]
    if len(replies) <= 2 * _SAMPLED_PAIRS:
        return set(replies)
    starts = np.linspace(0, len(replies) - 2, _SAMPLED_PAIRS).round().astype(int)
    return {replies[start + step] for start in starts for step in (0, 1)}


class Projection:
    """Interpolates between the contexts that it is shown."""

    def __init__(self, history: History, ruler: Ruler, overhead_tokens: int) -> None:
        self._history = history
        self._ruler = ruler
        self._overhead = overhead_tokens
        self._replies: list[int] = []
        self._sizes: dict[int, int] = {}
        self._reused: dict[int, int] = {}
        self._last: tuple[int, tuple[Passage, ...]] = (-2, ())
        self._updates: list[tuple[int, Tally]] = []
        self._searches: list[Tally] = []

    def reply_is_next(self, context: Context | None) -> None:
        """Notes that an assistant turn comes next, with its context where that was sampled."""
        position = len(self._history.turns)
        if context is not None:
            self._sizes[position] = self._history.size(context)
            number, previous = self._last
            if number == len(self._replies) - 1:
                pairs = enumerate(zip(previous, context.passages, strict=False))
                shortest = min(len(previous), len(context.passages))
                shared = next((i for i, (old, new) in pairs if old.text != new.text), shortest)
                self._reused[position] = self._ruler.total(previous[:shared])
            self._last = (len(self._replies), context.passages)
        self._replies.append(position)

    def updated(self, calls: Tally) -> None:
        """Notes the calls that took in the latest turn."""
        if calls.calls:
            self._updates.append((len(self._history.turns) - 1, calls))

    def searched(self, context: Context, calls: Tally) -> None:
        """Notes a recall that called the model. Such recalls stand in for those at each turn."""
        self._sizes[len(self._history.turns)] = self._history.size(context)
        self._searches.append(calls)

    def columns(self, price: Callable[[Usage], float | None]) -> dict[str, Any]:
        """The running totals, as the `projected_` columns of the conversations table."""
        if not self._replies or not self._sizes:
            return {}
        replies = np.array(self._replies)
        before = np.array([self._history.tokens_before(at) for at in self._replies])
        written = np.array([self._history.tokens_before(at + 1) for at in self._replies]) - before
        sent = _between(self._sizes, replies) + self._overhead
        reused = np.minimum(_between(self._reused, replies) + self._overhead, sent)
        reused[0] = 0
        reused[reused < _SHORTEST_CACHED_PREFIX] = 0
        stored = np.where(np.append(reused[1:], 0) > 0, sent - reused, 0)
        search = Tally()
        for calls in self._searches:
            search.merge(calls)

        length = len(self._history.turns)
        ends = np.unique(np.linspace(0, length, _POINTS + 1).round().astype(int)).tolist()
        firsts = np.searchsorted(replies, ends).tolist()
        parts = [part.tolist() for part in (sent, written, reused, stored)]
        total, tokens, costs = Tally(), [], []
        for (start, first), (end, last) in pairwise(zip(ends, firsts, strict=True)):
            if count := last - first:
                usage = Usage(*(round(sum(part[first:last]) / count) for part in parts))
                one = Tally(1, usage.input_tokens, usage.output_tokens, price(usage))
                total.merge(_times(one, count))
                total.merge(_times(search, count / max(len(self._searches), 1)))
            for position, calls in self._updates:
                if start <= max(position, 0) < end:
                    total.merge(calls)
            tokens.append(total.tokens)
            costs.append(total.cost_usd)
        return {
            "projected_turns": ends[1:],
            "projected_tokens": tokens,
            "projected_cost_usd": None if total.cost_usd is None else costs,
        }


def _between(samples: dict[int, int], positions: np.ndarray) -> np.ndarray:
    known = sorted(samples) or [0]
    return np.interp(positions, known, [samples.get(position, 0) for position in known])


def _times(calls: Tally, factor: float) -> Tally:
    cost = None if calls.cost_usd is None else calls.cost_usd * factor
    return Tally(0, round(calls.input_tokens * factor), round(calls.output_tokens * factor), cost)
