"""Judges many cases at once."""

import asyncio
from collections.abc import Callable, Sequence

from ctx_pipeline.judging.protocol import Case, Judge, Judgment

_IN_FLIGHT = 256


async def judge_all(
    judge: Judge, cases: Sequence[Case], on_progress: Callable[[int, int], None] | None = None
) -> list[Judgment]:
    """A judgment for each case, in order. Equal cases are judged once, and paid for once."""
    distinct = dict.fromkeys(cases)
    waiting = iter(distinct)
    done: dict[Case, Judgment] = {}

    async def work() -> None:
        for case in waiting:
            done[case] = await judge.judge(case)
            if on_progress:
                on_progress(len(done), len(distinct))

    try:
        async with asyncio.TaskGroup() as workers:
            for _ in range(min(_IN_FLIGHT, len(distinct))):
                workers.create_task(work())
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    judgments = []
    for case in cases:
        judgments.append(first := done[case])
        done[case] = Judgment(first.verdict, first.reason, first.status)
    return judgments
