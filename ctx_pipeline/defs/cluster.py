"""`conversation_runs` for Celery workers: the same work, in shards that any worker can take."""

import os
from collections.abc import Iterator

import dagster as dg
from dagster_celery import celery_executor

from ctx_pipeline.defs.replays import CONVERSATION_RUNS, describe_answers, replay_units
from ctx_pipeline.defs.resources import BenchmarkResource
from ctx_pipeline.errors import BadInputError

_DEFAULT_SHARDS = 4
_CHECKS = {spec.name: f"conversation_runs_{spec.name}" for spec in CONVERSATION_RUNS["check_specs"]}


def executor_for(broker: str) -> dg.ExecutorDefinition:
    """The broker's URL may hold a password, so Dagster records only the variable's name."""
    source = {"env": "CTX_BROKER_URL"}
    return celery_executor.configured({"broker": source, "backend": source})


def _shard_count() -> int:
    stated = os.environ.get("CTX_SHARDS") or str(_DEFAULT_SHARDS)
    if not stated.isdecimal() or not int(stated):
        raise BadInputError(f'CTX_SHARDS: "{stated}" is not a positive whole number')
    return int(stated)


@dg.op(out=dg.DynamicOut(dg.Nothing), ins={"scripts": dg.In(dg.Nothing)})
def plan_shards(
    context: dg.OpExecutionContext, benchmark: BenchmarkResource
) -> Iterator[dg.DynamicOutput]:
    with benchmark.pinned(context) as run:
        count = min(_shard_count(), len(list(run.plan.units())))
    for shard in range(count):
        yield dg.DynamicOutput(None, f"{shard}_of_{count}")


@dg.op(ins={"shard": dg.In(dg.Nothing)}, out=dg.Out(dg.Nothing))
def replay_shard(context: dg.OpExecutionContext, benchmark: BenchmarkResource) -> None:
    shard, count = map(int, (context.get_mapping_key() or "").split("_of_"))
    with benchmark.pinned(context) as run:
        replay_units(run, list(run.plan.units())[shard::count])


@dg.op(
    ins={"shards": dg.In(dg.Nothing)},
    out={"result": dg.Out(dg.Nothing), **{name: dg.Out(dg.Nothing) for name in _CHECKS.values()}},
)
def join_shards(
    context: dg.OpExecutionContext, benchmark: BenchmarkResource
) -> Iterator[dg.Output | dg.AssetCheckResult]:
    with benchmark.pinned(context) as run:
        described = describe_answers(run)
    yield dg.Output(None, metadata=described.metadata, data_version=described.data_version)
    yield from described.check_results


@dg.graph_asset(ins={"scripts": dg.AssetIn(dagster_type=dg.Nothing)}, **CONVERSATION_RUNS)
def conversation_runs(scripts: None) -> dict[str, object]:
    outputs = join_shards(plan_shards(scripts).map(replay_shard).collect())
    return dict(zip(["result", *_CHECKS.values()], outputs, strict=True))
