"""Whole messages are dropped from the old end."""

from ctx_pipeline.strategies.context import Context
from ctx_pipeline.strategies.fitting import recent
from ctx_pipeline.strategies.protocol import Strategy


class Truncation(Strategy):
    """Drops the oldest whole messages, keeping the opening one where it fits."""

    async def recall(self, question: str) -> Context:
        opening, rest = self.turns[:1], self.turns[1:]
        room = self.budget - self.ruler.total(opening)
        latest = recent(self.ruler, rest, room)
        # The opening gives way where it would leave no room for any of the newest turn.
        return Context(
            [*opening, *latest] if latest else recent(self.ruler, self.turns, self.budget)
        )
