"""Finds the turn at which a signal changes for the worse and stays so."""

from collections.abc import Sequence

import numpy as np

from ctx_pipeline.dialogue.signals import Signal

_LEAST_AFTER = 3
_LEAST_T = 4.0


def find_onset(values: Sequence[float], signal: Signal) -> int | None:
    """The index of the first bad value, or None where no change is large, clear and lasting."""
    worse = np.asarray(values, dtype=float) * (1 if signal.higher_is_worse else -1)
    count = len(worse)
    if count <= _LEAST_AFTER:
        return None
    before = np.arange(1, count - _LEAST_AFTER + 1)
    sums = np.cumsum(worse)[before - 1]
    shift = (worse.sum() - sums) / (count - before) - sums / before
    gain = shift * np.sqrt(before * (count - before) / count)
    best = int(gain.argmax())
    noise = np.sqrt(max(worse.var() * count - gain[best] ** 2, 0) / (count - 2))
    if shift[best] < signal.least_shift or gain[best] < _LEAST_T * noise:
        return None
    return int(before[best])
