"""Plays one script through one strategy, once."""

import asyncio
import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ctx_pipeline.concurrency import task_group
from ctx_pipeline.llm.protocol import (
    CallFailedError,
    ContextOverflowError,
    Model,
    Reply,
    Usage,
)
from ctx_pipeline.replay import prompts
from ctx_pipeline.replay.history import History, encode
from ctx_pipeline.replay.memory import Memory
from ctx_pipeline.replay.meter import Tally
from ctx_pipeline.replay.projection import Projection, sampled_turns
from ctx_pipeline.replay.rows import Row, answered, delivered, whereabouts
from ctx_pipeline.scripts.model import Script
from ctx_pipeline.scripts.presentation import Evidence, PlacedProbe, present
from ctx_pipeline.scripts.turn import Turn
from ctx_pipeline.strategies.context import Context, Ruler
from ctx_pipeline.strategies.controls import Oracle
from ctx_pipeline.strategies.protocol import Setup, Strategy
from ctx_pipeline.tables import Status

_BROKEN = (Status.ERROR, Status.MEMORY_FAILED)


@dataclass(frozen=True, slots=True)
class Player:
    """A strategy with its models and prompts, ready for any number of conversations."""

    kind: type[Strategy]
    setup: Setup
    model: Model | None
    """Answers the probes. With none, only the evidence retained is measured."""
    price: Callable[[Usage], float | None] = lambda usage: None
    system: str = prompts.SYSTEM
    answer_tokens: int = 256
    live: bool = False
    inject_facts: bool = True
    slots: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(64))
    """Bounds the probes whose contexts are held in memory, over all conversations."""
    on_probe: Callable[[], None] = lambda: None


class Replayed(NamedTuple):
    """Rows of the answers table, and the row of the conversations table."""

    answers: list[Row]
    conversation: Row


async def replay(script: Script, player: Player, repetition: int = 0) -> Replayed:
    """Shows the strategy each turn in order, and asks each probe at its place."""
    return await _Replay(script, player, repetition).play()


class _Replay:
    def __init__(self, script: Script, player: Player, repetition: int) -> None:
        self.script, self.player, self.repetition = script, player, repetition
        self.shown = present(script, inject_facts=player.inject_facts)
        # A ruler remembers what it counted, so each conversation has its own.
        ruler = Ruler(player.setup.ruler.tokenizer)
        self.history = History(ruler)
        self.memory = Memory(player.kind, replace(player.setup, ruler=ruler), repetition)
        overhead = ruler.tokenizer.count(player.system)
        self.projection = Projection(self.history, ruler, overhead)
        self.budget = player.setup.budget if player.kind.budgeted else None
        self.answering = Tally()
        self.rows: list[Row] = []
        self.played_as: dict[int, int] = {}
        """Where each turn of the script stands in the history, if it was played as written."""

    async def play(self) -> Replayed:
        try:
            async with task_group() as answers:
                await self._play_turns(answers)
        finally:
            await self.memory.close()
        total = Tally()
        total.merge(self.answering)
        total.merge(memory := self.memory.calls)
        conversation = {
            "turns": len(self.history.turns),
            "answer_calls": self.answering.calls,
            "memory_calls": memory.calls,
            "input_tokens": total.input_tokens,
            "output_tokens": total.output_tokens,
            "memory_tokens": memory.tokens,
            "cost_usd": total.cost_usd,
            "memory_cost_usd": memory.cost_usd,
            "memory_latency_s": self.memory.update_latency_s,
            "malformed_replies": self.memory.malformed_replies,
        }
        whole = not any(row["status"] in _BROKEN for row in self.rows)
        # No agent can run the oracle, so it has no cost to project.
        if self.player.model and whole and not issubclass(self.player.kind, Oracle):
            conversation |= self.projection.columns(self.player.price)
        return Replayed(self.rows, conversation)

    async def _play_turns(self, answers: asyncio.TaskGroup) -> None:
        due: dict[int, list[PlacedProbe]] = {}
        for placed in self.shown.probes:
            due.setdefault(placed.turns_seen, []).append(placed)
        free = self.player.model and not self.player.kind.recall_uses_model
        sampled = sampled_turns(self.shown.turns) if free else set()
        try:
            self.projection.updated(await self.memory.start())
            for turn in self.shown.turns:
                await self._ask(due.pop(turn.index, []), answers)
                await self._play(turn, turn.index in sampled)
            await self._ask(due.pop(len(self.shown.turns), []), answers)
        except CallFailedError as error:
            # The memory is now not what the strategy would hold, so nothing later may be scored.
            failed = error.status if isinstance(error, _Unanswered) else Status.MEMORY_FAILED
            for placed in self.shown.probes[len(self.rows) :]:
                self._add_row(placed).update(status=failed, reason=str(error))
                self.player.on_probe()

    async def _play(self, turn: Turn, sampled: bool) -> None:
        written = self.player.live and turn.role == "assistant" and turn.tool_output is None
        if turn.role == "assistant":
            latest = self.history.turns[-1].content if self.history.turns else ""
            context = (await self.memory.recall(latest)).context if sampled or written else None
            self.projection.reply_is_next(context)
            if written and context is not None:
                self._refuse_if_over_budget(context)
                reply = await self._complete(prompts.LIVE_TURN, context, latest)
                turn = replace(turn, content=reply.text.strip())
        if not written:
            self.played_as[turn.index] = len(self.history.turns)
        await self._observe(turn)

    async def _observe(self, turn: Turn) -> None:
        if turn.index != len(self.history.turns):
            turn = replace(turn, index=len(self.history.turns))
        self.history.append(turn)
        self.projection.updated(await self.memory.observe(turn))

    async def _ask(self, probes: list[PlacedProbe], answers: asyncio.TaskGroup) -> None:
        """Returns once the memory has been read; the answers may come later."""
        if self.player.live:
            for placed in probes:
                row = await self._probe(placed, self._add_row(placed), asyncio.Event())
                if row["status"] in _BROKEN:
                    raise _Unanswered(row["status"], f"an earlier probe failed: {row['reason']}")
                await self._observe(Turn(0, "user", placed.question))
                await self._observe(Turn(0, "assistant", row.get("answer") or ""))
            return
        self.memory.expect([placed.question for placed in probes])
        shared, reads = await self._have_one_context(probes), []
        for placed in probes:
            reads.append(read := asyncio.Event())
            await self.player.slots.acquire()
            task = answers.create_task(self._probe(placed, self._add_row(placed), read, shared))
            task.add_done_callback(lambda _: self.player.slots.release())
            if not self.player.kind.recall_uses_model:
                await read.wait()
        for read in reads:
            await read.wait()

    async def _have_one_context(self, probes: list[PlacedProbe]) -> bool:
        """Anthropic charges extra to cache a prefix, so only one that will be reused is marked."""
        if len(probes) < 2 or not self.player.model or self.player.kind.recall_uses_model:
            return False
        first, second = [await self.memory.recall(placed.question) for placed in probes[:2]]
        return first.context == second.context

    def _add_row(self, placed: PlacedProbe) -> Row:
        probe = placed.probe
        row = {
            "probe_id": probe.id,
            "turn": placed.turns_seen,
            "question": placed.question,
            "gold": list(probe.gold),
            "abstain": probe.abstain,
            "category": probe.category,
            "factors": json.dumps(self.script.factors | probe.factors, sort_keys=True),
            "budget": self.budget,
        }
        self.rows.append(row)
        return row

    async def _probe(
        self, placed: PlacedProbe, row: Row, read: asyncio.Event, shared: bool = False
    ) -> Row:
        evidence = self._evidence(placed)
        row |= whereabouts(placed, evidence, self.history)
        try:
            recall = await self.memory.recall(placed.question, [piece.turn for piece in evidence])
            row |= delivered(recall.context, placed, evidence, self.history)
            row["context"] = encode(recall.context, self.shown.turns)
            if self.player.kind.recall_uses_model:
                self.projection.searched(recall.context, recall.calls)
            read.set()
            self._refuse_if_over_budget(recall.context, row["context_tokens"])
            if self.player.model is None:
                row["status"] = Status.NOT_ASKED
            else:
                reply = await self._complete(
                    prompts.ANSWER, recall.context, placed.question, shared
                )
                row |= answered(reply, recall.latency_s)
        except _Unanswered as error:
            row.update(status=error.status, reason=str(error))
        except CallFailedError as error:
            row.update(status=Status.MEMORY_FAILED, reason=str(error))
        finally:
            read.set()
        self.player.on_probe()
        return row

    def _evidence(self, placed: PlacedProbe) -> list[Evidence]:
        if any(piece.turn not in self.played_as for piece in placed.evidence):
            return []
        return [replace(piece, turn=self.played_as[piece.turn]) for piece in placed.evidence]

    def _refuse_if_over_budget(self, context: Context, size: int | None = None) -> None:
        size = self.history.size(context) if size is None else size
        if self.budget is not None and size > self.budget:
            raise _Unanswered(Status.ERROR, f"{size} tokens pass the budget of {self.budget}")

    async def _complete(
        self, template: str, context: Context, question: str, shared: bool = False
    ) -> Reply:
        player = self.player
        assert player.model is not None
        request = prompts.request_for(
            template,
            context,
            question,
            system=player.system,
            max_tokens=player.answer_tokens,
            repetition=self.repetition,
        )
        try:
            reply = await player.model.complete(
                request if shared else replace(request, shared_prefix=0)
            )
        except CallFailedError as error:
            overflow = isinstance(error, ContextOverflowError)
            raise _Unanswered(Status.OVERFLOW if overflow else Status.ERROR, str(error)) from error
        self.answering.add(reply)
        return reply


class _Unanswered(CallFailedError):
    """The answering model was not reached, as opposed to the memory model."""

    def __init__(self, status: Status, reason: str) -> None:
        super().__init__(reason)
        self.status = status
