"""Judges many cases at once."""

from collections.abc import Callable, Sequence

from ctx_pipeline.concurrency import for_each
from ctx_pipeline.judging.protocol import Case, Judge, Judgment

_IN_FLIGHT = 256


async def judge_all(
    judge: Judge, cases: Sequence[Case], on_progress: Callable[[int, int], None] | None = None
) -> list[Judgment]:
    """A judgment for each case, in order. Equal cases are judged once, and paid for once."""
    distinct = dict.fromkeys(cases)
    done: dict[Case, Judgment] = {}

    async def work(case: Case) -> None:
        done[case] = await judge.judge(case)
        if on_progress:
            on_progress(len(done), len(distinct))

    await for_each(distinct, work, _IN_FLIGHT)
    judgments = []
    for case in cases:
        judgments.append(first := done[case])
        done[case] = Judgment(first.verdict, first.reason, first.status)
    return judgments
