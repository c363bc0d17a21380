"""The code location that `workspace.yaml` serves."""

import dagster as dg

from ctx_pipeline.collector import collect_seldom
from ctx_pipeline.defs import analysis, dialogues, nightly, replays, scripts, sensors
from ctx_pipeline.defs.instance import broker_url
from ctx_pipeline.defs.jobs import jobs
from ctx_pipeline.defs.resources import BenchmarkResource


def build_definitions(broker: str | None = None) -> dg.Definitions:
    """With a broker, Celery workers run the steps, and share the scripts of one strategy."""
    conversation_runs, executor = replays.conversation_runs, dg.in_process_executor
    if broker:
        from ctx_pipeline.defs import cluster

        conversation_runs, executor = cluster.conversation_runs, cluster.executor_for(broker)
    return dg.Definitions(
        assets=[
            scripts.scripts,
            conversation_runs,
            replays.judgments,
            analysis.efficiency_table,
            analysis.significance_tests,
            analysis.retention_curves,
            analysis.judge_calibration,
            dialogues.dialogue_runs,
            dialogues.dialogue_metrics,
            nightly.nightly_history,
            analysis.report,
        ],
        jobs=jobs,
        schedules=[nightly.nightly_schedule()],
        sensors=[sensors.benchmark_changes, sensors.refresh_tables, nightly.night_is_over],
        # Tables pass through the artifact store, by fingerprint, so Dagster has nothing to keep.
        resources={"benchmark": BenchmarkResource(), "io_manager": NothingToKeep()},
        executor=executor,
    )


class NothingToKeep(dg.ConfigurableIOManager):
    """Steps hand each other no values."""

    def handle_output(self, context: dg.OutputContext, obj: object) -> None:
        return None

    def load_input(self, context: dg.InputContext) -> None:
        return None


@dg.definitions
def defs() -> dg.Definitions:
    collect_seldom()
    return build_definitions(broker_url())
