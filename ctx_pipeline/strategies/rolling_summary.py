"""One summary, rewritten as the conversation goes on."""

from pydantic import Field

from ctx_pipeline.scripts.turn import Turn
from ctx_pipeline.strategies.context import Context, Note
from ctx_pipeline.strategies.fitting import batch_limit, batches, recent, room_under, section
from ctx_pipeline.strategies.prompting import PROMPTS, fill, lines, transcript, words_in
from ctx_pipeline.strategies.protocol import Strategy, StrategyOptions

_PROMPT = PROMPTS / "rolling_summary.txt"
_HEADING = "Summary so far:"


class RollingSummary(Strategy):
    """A model folds new turns into a structured summary, which precedes the newest turns."""

    class Options(StrategyOptions):
        summary_tokens: int | None = Field(None, gt=0)
        """The summary's size. By default a third of the budget."""

    uses_model = True
    prompt_files = (_PROMPT,)

    async def start(self) -> None:
        self.summary_tokens = min(self.options.summary_tokens or self.scaled(400), self.budget)
        self.summary = ""
        self.unfolded: list[Turn] = []

    async def observe(self, turn: Turn) -> None:
        self.turns.append(turn)
        self.unfolded.append(turn)
        # Folding all that waits, just before any of it would leave the context, takes fewest calls.
        if self.ruler.total(self.unfolded) > self.budget - self.summary_tokens:
            for batch in batches(self.ruler, self.unfolded, batch_limit(self.budget)):
                await self._fold(batch)
            self.unfolded = []

    async def recall(self, question: str) -> Context:
        notes = [Note(self.summary)] if self.summary else []
        summary = section(self.ruler, _HEADING, notes, self.summary_tokens)
        room = self.budget - self.ruler.total(summary)
        return Context([*summary, *recent(self.ruler, self.turns, room)])

    async def _fold(self, turns: list[Turn]) -> None:
        room = room_under(self.ruler, _HEADING, self.summary_tokens)
        if not room:
            return
        prompt = fill(
            _PROMPT,
            summary=self.summary or "(empty)",
            turns=transcript(turns),
            words=words_in(room),
        )
        if written := lines(await self.ask(prompt, room)):
            self.summary = self.ruler.tokenizer.head("\n".join(written), room)
        else:
            self.malformed_replies += 1
