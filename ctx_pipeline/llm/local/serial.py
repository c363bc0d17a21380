"""One job at a time on the model's own cache, for architectures that cannot be batched."""

import time
from typing import Any

import torch

from ctx_pipeline.llm.local.job import Job

# By architecture and version of transformers. Where an output has two, the first is the newer.
_CACHE_NAMES = ("cache", "past_key_values", "cache_params")


class Serial:
    """Writes one token a step, for the job that has waited longest."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self.waiting: list[Job] = []
        self.running: list[Job] = []
        self._state: dict[str, Any] = {}

    def remove(self, job: Job) -> None:
        self.running = []
        self._state = {}

    def step(self) -> None:
        started = time.perf_counter()
        self.running = self.running or [self.waiting.pop(0)]
        (job,) = self.running
        tokens = job.tokens[-1:] if self._state else job.tokens
        output = self._model(
            input_ids=torch.from_numpy(tokens)[None].to(self._model.device),
            use_cache=True,
            logits_to_keep=1,
            **self._state,
        )
        self._state = next(({name: output[name]} for name in _CACHE_NAMES if name in output), {})
        job.choose(output.logits[0, -1])
        job.seconds += time.perf_counter() - started
