"""What `ctx-pipeline run` materializes: whatever is stale, in order, within the cost cap."""

from typing import NamedTuple

from ctx_pipeline.benchmark.plan import Plan
from ctx_pipeline.defs.instance import open_instance
from ctx_pipeline.defs.launcher import Failure, Launcher
from ctx_pipeline.errors import BadInputError, RunFailedError
from ctx_pipeline.stages.answering import refuse_unsound_scripts
from ctx_pipeline.stages.calibrating import stored_test
from ctx_pipeline.stages.dialogues import has_dialogues
from ctx_pipeline.stages.following import Followed, Work, work_of
from ctx_pipeline.stages.nights import History
from ctx_pipeline.stages.reporting import Report, stored_report
from ctx_pipeline.stages.session import Session
from ctx_pipeline.stages.store import Store
from ctx_pipeline.stages.tabulating import TABLES, Tabulation
from ctx_pipeline.stages.units import Units
from ctx_pipeline.stages.waves import Waves, scripts_complete


class Outcome(NamedTuple):
    """The report of what could be run, and why the rest was not."""

    report: Report
    problems: list[str]


def run_benchmark(plan: Plan, store: Store, session: Session) -> Outcome:
    """Raises where there is nothing to report, and at once where no call can succeed."""
    with open_instance() as instance:
        launcher = Launcher(instance, session, store)

        def materialize(plan: Plan, selections: dict[str | None, list[str]]) -> list[Failure]:
            failures = launcher.materialize(plan, selections) if selections else []
            for failure in failures:
                if failure.kind in ("FatalCallError", "OSError"):
                    raise RunFailedError(failure.message)
                if failure.kind == "BadInputError":
                    raise BadInputError(failure.message)
            return failures

        if _stale(plan, store) or not Tabulation(plan, store).is_current("efficiency_table"):
            failures = materialize(plan, {None: ["scripts"]})
            refuse_unsound_scripts(plan, store)
            if failures:
                raise RunFailedError(failures[0].message)

        waves, done, failures = Waves(plan, store, session.gateway), 0, []
        while done < len(plan.scripts) and not any(map(_hit_cap, failures)):
            if (reach := session.run(waves.next(done))) == done:
                break
            stale = _stale(plan.first(reach), store)
            for failure in failures:
                stale.pop(failure.partition, None)
            if reach < len(plan.scripts):
                stale.pop(None, None)
            failures += materialize(plan.first(reach), stale)
            done = reach
        problems = [": ".join(filter(None, (f.partition, f.message))) for f in failures]
        if done < len(plan.scripts) or any(map(_hit_cap, failures)):
            problems = [p for p, f in zip(problems, failures, strict=True) if not _hit_cap(f)]
            done = done if not any(map(_hit_cap, failures)) else scripts_complete(plan, store)
            problems.append(
                f"stopped at the cost cap, with {done} of {len(plan.scripts)} conversations "
                "complete for every strategy; run again, or raise the cap, to go on"
            )
            if not done:
                raise RunFailedError("\n".join(problems))
            plan = plan.first(done).model_copy(update={"night": None, "follows_file": False})

        results = Tabulation(plan, store)
        if len(results.missing) == len(plan.partitions):
            raise RunFailedError("\n".join(problems))
        assets = [table for table in TABLES if not results.is_current(table)]
        if not _is_marked(plan, store, Work("efficiency_table", None, plan.results_key)):
            assets = list(TABLES)
        assets += ["dialogue_metrics"] if any(p.dialogues_key for p in plan.partitions) else []
        assets += ["nightly_history"] if plan.night else []
        failures = materialize(plan, {None: [*assets, "report"]})
        if any(failure.kind == "unscored_share" for failure in failures):
            # The check blocks the report, but its tables are how a user finds out what went wrong.
            failures = materialize(plan, {None: ["report"]})
    problems += [failure.message for failure in failures if failure.kind != "regression_gate"]
    report = stored_report(results)
    if report is None:
        raise RunFailedError("\n".join(problems))
    for night in History(plan.project, store).nights():
        if night.night == plan.night and not night.passed:
            problems.append(f"the gate's outcome is {night.outcome}. {night.summary}")
    return Outcome(report, [*problems, *report.errors])


def _hit_cap(failure: Failure) -> bool:
    return failure.kind == "CostCapError"


def _stale(plan: Plan, store: Store) -> dict[str | None, list[str]]:
    """The assets of each partition that lack results, or that the UI shows at another version."""
    stale: dict[str | None, list[str]] = {}
    for work in work_of(plan):
        if not (_is_stored(plan, store, work) and _is_marked(plan, store, work)):
            stale.setdefault(work.partition, []).append(work.asset)
    return stale


def _is_marked(plan: Plan, store: Store, work: Work) -> bool:
    return not plan.follows_file or Followed(plan.project, store).has(work)


def _is_stored(plan: Plan, store: Store, work: Work) -> bool:
    if work.partition is None:
        test = stored_test(plan, store)
        return test is not None and test.final
    partition = plan.partition(work.partition)
    if work.asset == "dialogue_runs":
        return has_dialogues(partition, store)
    units = Units(store, "judgments" if work.asset == "judgments" else "answers", partition)
    return all(map(units.is_final, plan.units()))
