"""The floor and the ceiling that other strategies' scores are read against."""

from collections.abc import Iterable

from ctx_pipeline.strategies.context import Context
from ctx_pipeline.strategies.protocol import Strategy


class NoContext(Strategy):
    """Control: hands over nothing, and so shows what can be guessed."""

    budgeted = False

    async def recall(self, question: str) -> Context:
        return Context()


class Oracle(Strategy):
    """Control: hands over only the evidence turns, and so shows what the model can do at best."""

    budgeted = False

    def reveal(self, indices: Iterable[int]) -> Context:
        """Those of the marked turns that it has observed. The harness calls it at each probe."""
        marked = set(indices)
        return Context(turn for turn in self.turns if turn.index in marked)

    async def recall(self, question: str) -> Context:
        return Context()
