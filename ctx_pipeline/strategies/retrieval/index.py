"""The turns of one conversation, searchable by their words and by their meaning."""

import asyncio
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ctx_pipeline.llm.protocol import Embedder
from ctx_pipeline.scripts.turn import Turn
from ctx_pipeline.strategies.context import Ruler
from ctx_pipeline.strategies.retrieval.growing import GrowingArray
from ctx_pipeline.strategies.retrieval.lexical import Bm25, terms
from ctx_pipeline.strategies.retrieval.packing import Scores
from ctx_pipeline.strategies.retrieval.pieces import said, windows

# Below this, differences between scores are rounding error.
_FLAT = 1e-5


class TurnIndex:
    """Indexes each turn once, in a batch with all that came since the last search."""

    def __init__(self, embedder: Embedder, ruler: Ruler) -> None:
        self.sizes = GrowingArray(np.int64)
        self.lexical = Bm25()
        self._embedder = embedder
        self._ruler = ruler
        self._vectors = GrowingArray(np.float32)
        self._first_window = GrowingArray(np.intp)
        self._first_window.extend([0])
        self._indexing = asyncio.Lock()

    async def catch_up(self, turns: Sequence[Turn]) -> None:
        async with self._indexing:
            if not (new := turns[len(self.sizes) :]):
                return
            split = [windows(turn) for turn in new]
            vectors = await self._embedder.embed([text for parts in split for text in parts])
            self._first_window.extend(len(self._vectors) + np.cumsum(list(map(len, split))))
            self._vectors.extend(vectors)
            self.lexical.extend(terms(said(turn)) for turn in new)
            self.sizes.extend([self._ruler.size(turn) for turn in new])

    def similarity(self, query: NDArray[np.float32], count: int) -> Scores:
        """The cosine to each of the first `count` turns; for a long one, to its nearest part."""
        starts = self._first_window.rows
        nearness = self._vectors.rows[: starts[count]] @ query
        return np.maximum.reduceat(nearness, starts[:count]).astype(np.float64)


def standardized(scores: Scores) -> Scores:
    """Standard deviations above the mean, a scale on which unlike scores can be added."""
    spread = scores.std()
    return (scores - scores.mean()) / spread if spread > _FLAT else np.zeros_like(scores)


def shifted(scores: Scores, turns: int) -> Scores:
    """Gives each turn the score of the one `turns` before it, or after it if that is negative."""
    moved = np.zeros_like(scores)
    if turns > 0:
        moved[..., turns:] = scores[..., :-turns]
    else:
        moved[..., :turns] = scores[..., -turns:]
    return moved
