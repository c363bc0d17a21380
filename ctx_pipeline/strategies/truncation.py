"""Whole messages are dropped from the old end."""

from ctx_pipeline.strategies.context import Context
from ctx_pipeline.strategies.fitting import recent
from ctx_pipeline.strategies.protocol import Strategy


class Truncation(Strategy):
    """Drops the oldest whole messages, keeping the opening one where it fits."""

    async def recall(self, question: str) -> Context:
        opening, rest = self.turns[:1], self.turns[1:]
        latest = recent(self.ruler, rest, self.budget - self.ruler.total(opening))
        # The opening gives way where it alone would cost the newest turn, or a part of that.
        if latest and (latest[-1] is rest[-1] or self.ruler.size(rest[-1]) > self.budget):
            return Context([*opening, *latest])
        return Context(recent(self.ruler, self.turns, self.budget))
