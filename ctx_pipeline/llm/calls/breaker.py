"""Pauses the calls to a failing endpoint, probes it, and gives up in bounded time."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable

from ctx_pipeline.llm.backends.protocol import TransientError
from ctx_pipeline.llm.calls.shared import Shared
from ctx_pipeline.llm.protocol import FatalCallError

_FAILURES_TO_OPEN = 5
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.5, 8.0
_PATIENCE_IF_NEVER_UP_S = 45.0
_PATIENCE_S = 300.0


class Breaker:
    """While it is open, waiting calls use up no attempts."""

    def __init__(self, shared: Shared, subject: str, ping: Callable[[], Awaitable[None]]) -> None:
        self.successes = 0
        self.in_flight = 0
        self._shared, self._subject, self._ping = shared, subject, ping
        self._failures = 0
        self._failing_since = self._last_success = self._not_before = 0.0
        self._last_error = TransientError("")
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._prober: asyncio.Task[None] | None = None
        self._probers: set[asyncio.Task[None]] = set()

    @property
    def open(self) -> bool:
        return self._prober is not None

    async def passage(self) -> None:
        """Returns at once, or when the endpoint is back, or when this call is to probe it."""
        if self.open:
            self._waiting.append(asyncio.get_running_loop().create_future())
            await self._waiting[-1]

    def succeeded(self) -> None:
        """Notes any answer that shows the endpoint to be working."""
        self.successes += 1
        self._failures = 0
        self._last_success = time.monotonic()
        prober, self._prober = self._prober, None
        if prober is not None:
            if prober is not asyncio.current_task():
                prober.cancel()
            self._shared.say(f"{self._subject} answers again.")
            self._release(len(self._waiting))

    def failed(self, error: TransientError, started: float, failed_before: bool) -> None:
        """Notes a failed attempt, which began at `started`."""
        # A working server that fails the same request again has a quarrel with that request.
        if failed_before and self.successes and error.status not in (None, 429):
            return
        if not self._failures:
            self._failing_since = max(started, self._last_success)
        self._failures += 1
        self._note(error)
        # Errors come back sooner than replies, so a few of them say little about a wave in flight.
        enough = self._failures >= max(_FAILURES_TO_OPEN, self.in_flight)
        if not self.open and (enough or self._overdue()):
            self._shared.say(f"{self._subject} is failing ({error.brief}), so its calls pause.")
            self._prober = asyncio.create_task(self._probe())
            self._probers.add(self._prober)
            self._prober.add_done_callback(self._probers.discard)

    async def close(self) -> None:
        for prober in self._probers:
            prober.cancel()
        await asyncio.gather(*self._probers, return_exceptions=True)

    async def _probe(self) -> None:
        """Each round sends a waiting call, then a tiny request in case that call is at fault."""
        pause = _FIRST_PAUSE_S
        try:
            while True:
                await self._sleep(pause)
                self._release(1)
                await self._sleep(pause)
                try:
                    await self._ping()
                except TransientError as error:
                    self._note(error)
                else:
                    return self.succeeded()
                if self._overdue():
                    silent_s = time.monotonic() - self._failing_since
                    raise FatalCallError(
                        f"{self._subject} has given no reply for {silent_s:.0f} s "
                        f"({self._last_error}); run again to resume once it is back."
                    )
                pause = min(2 * pause, _LONGEST_PAUSE_S)
        except Exception as error:
            self._shared.flights.stop(error)

    async def _sleep(self, seconds: float) -> None:
        await asyncio.sleep(max(seconds, self._not_before - time.monotonic()))

    def _note(self, error: TransientError) -> None:
        self._last_error = error
        self._not_before = time.monotonic() + min(error.retry_after_s or 0, _PATIENCE_S)

    def _overdue(self) -> bool:
        was_up = self.successes or self._last_error.status == 429
        patience = _PATIENCE_S if was_up else _PATIENCE_IF_NEVER_UP_S
        return time.monotonic() - self._failing_since > patience

    def _release(self, calls: int) -> None:
        while calls and self._waiting:
            waiter = self._waiting.popleft()
            if not waiter.done():
                waiter.set_result(None)
                calls -= 1
