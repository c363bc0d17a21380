"""The conformance test for strategies. It needs no download, no key and no test runner."""

import asyncio
import traceback
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ctx_pipeline.llm.protocol import Encoders, Model, Tokenizer
from ctx_pipeline.records import parse
from ctx_pipeline.strategies.protocol import Strategy
from ctx_pipeline.strategies.registry import load_strategy
from ctx_pipeline.testing.checks import CHECKS
from ctx_pipeline.testing.doubles import FakeModel, HashEncoders, WordTokenizer
from ctx_pipeline.testing.trial import Fault, Remembering, Trial, rambling


def check_strategy(
    strategy: type[Strategy] | str,
    options: Mapping[str, object] | None = None,
    *,
    model: Model | None = None,
    encoders: Encoders | None = None,
    tokenizer: Tokenizer | None = None,
) -> None:
    """Raises AssertionError, listing each rule that the strategy breaks.

    `strategy` is a class, or a reference as in `benchmark.yaml`. Test doubles stand in for the
    model, the encoders and the tokenizer where none is given.
    """
    trial = strategy_faults(strategy, options, model=model, encoders=encoders, tokenizer=tokenizer)
    # A thread of its own lets it run from a notebook, whose event loop is already running.
    with ThreadPoolExecutor(1) as thread:
        faults = thread.submit(asyncio.run, trial).result()
    if faults:
        name = strategy if isinstance(strategy, str) else strategy.__name__
        listed = "".join(f"\n  {check}: {fault}" for check, fault in faults.items())
        raise AssertionError(f"{name} fails {len(faults)} of {len(CHECKS)} checks:{listed}")


async def strategy_faults(
    strategy: type[Strategy] | str,
    options: Mapping[str, object] | None = None,
    *,
    model: Model | None = None,
    encoders: Encoders | None = None,
    tokenizer: Tokenizer | None = None,
) -> dict[str, str]:
    """What `check_strategy` finds, by the name of the check. Empty where the strategy conforms."""
    cls = load_strategy(strategy, Path()) if isinstance(strategy, str) else strategy
    trial = Trial(
        cls,
        parse(cls.Options, dict(options or {}), f"options of {cls.__name__}"),
        Remembering(model or FakeModel(rambling)),
        encoders or HashEncoders(),
        tokenizer or WordTokenizer(),
    )
    faults = {}
    for check in CHECKS:
        try:
            await check(trial)
        except Fault as fault:
            faults[check.__name__] = str(fault)
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            place = f"{frame.filename}, line {frame.lineno}"
            faults[check.__name__] = f"raised {type(error).__name__}: {error} ({place})"
    return faults
