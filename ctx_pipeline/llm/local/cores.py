"""Lets the models of several processes take turns on the CPU.

A model's threads spin while they wait for one another, so two at once are slower than two in turn.
"""

import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

_TURN_S = 3.0
# A suspended process keeps its lock. The others then stop waiting for it.
_PATIENCE_S = 120.0


class Cores:
    """A turn that is held for a few seconds at a time, and passed on if another waits."""

    def __init__(self, folder: Path, patience_s: float = _PATIENCE_S) -> None:
        self._turn = FileLock(folder / "cores.lock")
        self._next = FileLock(folder / "cores-next.lock")
        self._patience_s = patience_s
        self._until = 0.0

    def hold(self) -> None:
        """Returns when this model may compute."""
        if time.monotonic() < self._until:
            return
        self.release()
        # Whoever holds `next` has the coming turn, so the last holder cannot take it straight back.
        with suppress(Timeout), self._next.acquire(self._patience_s, poll_interval=0.01):
            self._turn.acquire(self._patience_s, poll_interval=0.01)
        self._until = time.monotonic() + (
            _TURN_S if self._turn.is_locked else 10 * self._patience_s
        )

    def release(self) -> None:
        if self._turn.is_locked:
            self._turn.release()
            self._until = 0.0
