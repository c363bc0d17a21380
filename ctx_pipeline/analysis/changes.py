"""What differs between two runs, apart from their results."""

import json
from collections.abc import Iterator
from typing import Any

from ctx_pipeline.analysis.run import Run
from ctx_pipeline.errors import BadInputError

_LONGEST_VALUE = 40
_SETTINGS = ("protocol", "inject_facts", "repetitions", "limit", "model", "memory_model")
_SECTIONS = ("models", "strategies", "datasets", "prompts", "tokenizers", "packages")


def refuse_different_judges(old: Run, new: Run) -> None:
    """Two judges score the same answers differently, so their scores cannot be compared."""
    (was, was_print), (now, now_print) = _judge(old), _judge(new)
    advice = "judge both runs with the same one; answers that are cached are not asked again"
    if was != now:
        raise BadInputError(f'the runs have different judges, "{was}" and "{now}"; {advice}')
    if was_print and now_print and was_print != now_print:
        raise BadInputError(
            f'the runs have different judges: the code, prompt or model of "{was}" changed; '
            + advice
        )


def what_differs(old: Run, new: Run) -> Iterator[str]:
    """A sentence for each change of strategies, models, data, prompts or packages."""
    was, now = (set(run.judgments["strategy"].unique()) for run in (old, new))
    for side, names in (("old", was - now), ("new", now - was)):
        if names:
            yield f"Only in the {side} run: {', '.join(sorted(names))}."
    before, after = (_described(run.manifest, was & now) for run in (old, new))
    yield from _changes(before, after, ())


def _judge(run: Run) -> tuple[str, str | None]:
    judge = run.manifest.get("judge")
    judge = judge if isinstance(judge, dict) else {"name": judge}
    named = ", ".join(sorted(run.judgments["judge"].drop_nulls().unique()))
    return judge.get("name") or named or "unnamed", judge.get("fingerprint")


def _described(manifest: dict[str, Any], strategies: set[str]) -> dict[str, Any]:
    configuration = manifest.get("configuration")
    configuration = configuration if isinstance(configuration, dict) else {}
    described = {key: configuration.get(key) for key in _SETTINGS}
    described |= {key: manifest.get(key) for key in _SECTIONS}
    if isinstance(listed := described["strategies"], dict):
        described["strategies"] = {name: listed[name] for name in strategies & listed.keys()}
    return described


def _changes(was: Any, now: Any, path: tuple[str, ...]) -> Iterator[str]:
    if was == now:
        return
    if isinstance(was, dict) and isinstance(now, dict):
        for key in sorted(was.keys() | now.keys()):
            yield from _changes(was.get(key), now.get(key), (*path, key))
        return
    place = " > ".join(path)
    values = [json.dumps(value, ensure_ascii=False) for value in (was, now)]
    opaque = path[0] in ("prompts", "datasets") or path[-1] in ("fingerprint", "identity")
    if not opaque and max(map(len, values)) <= _LONGEST_VALUE:
        yield f"{place}: {values[0]} became {values[1]}."
    else:
        yield f"{place}: {'added' if was is None else 'removed' if now is None else 'changed'}."
