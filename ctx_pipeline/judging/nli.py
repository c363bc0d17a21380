"""A small natural-language-inference model on the CPU."""

import asyncio
import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any

from ctx_pipeline.llm.local.hub import loading
from ctx_pipeline.llm.protocol import FatalCallError

Pair = tuple[str, str]
Scorer = Callable[[Sequence[Pair]], list[float]]

_BATCH = 16
_LONGEST_INPUT = 256
# A tokenizer cannot serve two threads, and one model already uses every core.
_BUSY = threading.Lock()


def entailment_scores(model_name: str, pairs: Sequence[Pair]) -> list[float]:
    """The probability that each premise entails its hypothesis. Blocks, and loads on first use."""
    import torch

    with _BUSY, torch.inference_mode():
        tokenizer, model, entails = _load(model_name)
        inputs = tokenizer(
            [premise for premise, _ in pairs],
            [hypothesis for _, hypothesis in pairs],
            padding=True,
            truncation=True,
            max_length=_LONGEST_INPUT,
            split_special_tokens=True,
            return_tensors="pt",
        )
        return model(**inputs).logits.softmax(-1)[:, entails].tolist()


@functools.cache
def _load(name: str) -> tuple[Any, Any, int]:
    with loading(name) as folder:
        from transformers import AutoModelForSequenceClassification, AutoTokenizer

        # A long question comes first in both texts, and is the part to lose.
        tokenizer = AutoTokenizer.from_pretrained(folder, truncation_side="left")
        model = AutoModelForSequenceClassification.from_pretrained(folder, dtype="float32").eval()
    labels = {label.lower(): index for index, label in model.config.id2label.items()}
    if "entailment" not in labels:
        raise FatalCallError(f'model "{name}" has no label "entailment", so it cannot judge')
    return tokenizer, model, labels["entailment"]


class Batcher:
    """Scores the pairs that concurrent callers ask for together, off the event loop."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self._waiting: dict[Pair, None] = {}
        self._scores: dict[Pair, float] = {}
        self._turn = asyncio.Lock()

    async def score(self, pair: Pair) -> float:
        """Whoever holds the turn scores the pairs of others too, and they find theirs done."""
        if pair not in self._scores:
            self._waiting[pair] = None
            await asyncio.sleep(0)
            async with self._turn:
                if pair not in self._scores:
                    await self._score_with(pair)
        return self._scores[pair]

    async def _score_with(self, pair: Pair) -> None:
        # Pairs of like length waste the least on padding.
        size = len("".join(pair))
        others = [other for other in self._waiting if other != pair]
        others.sort(key=lambda other: abs(len("".join(other)) - size))
        batch = [pair, *others[: _BATCH - 1]]
        scores = await asyncio.to_thread(self._scorer, batch)
        for done, score in zip(batch, scores, strict=True):
            self._scores[done] = score
            del self._waiting[done]
