"""One conversation's vectors, in a ChromaDB collection of its own."""

import threading
import uuid
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctx_pipeline.strategies.retrieval.growing import GrowingArray
from ctx_pipeline.strategies.retrieval.packing import Scores

_APPROXIMATE_CANDIDATES = 200
# An exact search never walks the graph, so it builds the cheapest one.
_SMALLEST_GRAPH = {"ef_construction": 2, "max_neighbors": 2}
_opening = threading.RLock()


def client() -> Any:
    """The process's in-memory ChromaDB."""
    with _opening:
        return _client()


@cache
def _client() -> Any:
    import chromadb

    return chromadb.EphemeralClient(chromadb.Settings(anonymized_telemetry=False))


class Collection:
    """Vectors by position. Its methods block.

    ChromaDB's own search is approximate and differs from one build to the next, even when asked
    for every row. An exact search therefore scans the stored vectors, each read back once.
    """

    def __init__(self, *, exact: bool) -> None:
        self._exact = exact
        self._scanned = GrowingArray(np.float32)
        self._length = 0
        graph = {"space": "l2", "num_threads": 1, **(_SMALLEST_GRAPH if exact else {})}
        with _opening:
            self._stored = client().create_collection(
                f"conversation-{uuid.uuid4().hex}",
                configuration={"hnsw": graph},
                embedding_function=None,
            )

    def add(self, vectors: NDArray[np.float32]) -> None:
        step = client().get_max_batch_size()
        for start in range(0, len(vectors), step):
            batch = vectors[start : start + step]
            ids = [str(self._length + offset) for offset in range(len(batch))]
            self._stored.add(ids=ids, embeddings=batch)
            if self._exact:
                read = self._stored.get(ids=ids, include=["embeddings"])
                self._scanned.extend(read["embeddings"][np.argsort(list(map(int, read["ids"])))])
            self._length += len(batch)

    def distances(self, query: NDArray[np.float32], count: int) -> Scores:
        """The squared distance to each of the first `count` vectors; infinite if not found."""
        if self._exact:
            return 2 - 2 * (self._scanned.rows[:count] @ query).astype(np.float64)
        found = self._stored.query(
            query_embeddings=query[None], n_results=_APPROXIMATE_CANDIDATES, include=["distances"]
        )
        distances = np.full(self._length, np.inf)
        distances[list(map(int, found["ids"][0]))] = found["distances"][0]
        return distances[:count]

    def delete(self) -> None:
        client().delete_collection(self._stored.name)
