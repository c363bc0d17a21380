"""The Dagster instance that the command line and the UI share, and its abandoned runs."""

import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import dagster as dg
import psutil
from dagster._core.instance.ref import InstanceRef
from filelock import FileLock

from ctx_pipeline.defs.event_log import kept_connections
from ctx_pipeline.files.atomic import write_atomically
from ctx_pipeline.home import ctx_home, shipped

PROCESS_TAG = "ctx/process"
UNFINISHED = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]
# Capturing output replaces the process's stdout, which runs on several threads cannot share.
_NO_CAPTURE = {
    "module": "dagster._core.storage.noop_compute_log_manager",
    "class": "NoOpComputeLogManager",
}


def dagster_home() -> Path:
    """The user's own DAGSTER_HOME, else a folder that is given the project's `dagster.yaml`."""
    if own := os.environ.get("DAGSTER_HOME"):
        return Path(own).expanduser().absolute()
    home = ctx_home() / "dagster"
    written = Path("dagster.yaml")
    settings = written if written.exists() else shipped("dagster.yaml")
    write_atomically(home / "dagster.yaml", settings.read_bytes())
    return home


@contextmanager
def open_instance() -> Iterator[dg.DagsterInstance]:
    """The instance, for runs inside this process."""
    home = dagster_home()
    home.mkdir(parents=True, exist_ok=True)
    reference = InstanceRef.from_dir(str(home), overrides={"compute_logs": _NO_CAPTURE})
    with ExitStack() as stack:
        # Two commands in a new folder would otherwise both create the tables.
        with FileLock(home / ".opening.lock"):
            instance = stack.enter_context(dg.DagsterInstance.from_ref(reference))
            stack.enter_context(kept_connections(instance, home))
            fail_abandoned_runs(instance)
        yield instance


def broker_url() -> str | None:
    """Where steps are queued for Celery workers, if they are."""
    return os.environ.get("CTX_BROKER_URL") or None


def claim_of(run_id: str) -> dict[str, str]:
    """The tag that ties a run to this process. It names the run, since retries inherit tags."""
    return {PROCESS_TAG: f"{run_id} {socket.gethostname()} {_mark_of(psutil.Process())}"}


def claim_run(instance: dg.DagsterInstance, run: dg.DagsterRun, tags: dict[str, str]) -> None:
    """Adds the tags, and notes the process whose death would leave the run unfinished."""
    # On a Celery worker a step's process is not the run's.
    if not broker_url():
        tags = tags | claim_of(run.run_id)
    if not tags.items() <= run.tags.items():
        instance.add_run_tags(run.run_id, tags)


def fail_abandoned_runs(instance: dg.DagsterInstance) -> None:
    """A killed process cannot end its runs, and they would stay in progress for ever."""
    for run in instance.get_runs(dg.RunsFilter(statuses=UNFINISHED)):
        claim, here = run.tags.get(PROCESS_TAG, ""), f"{run.run_id} {socket.gethostname()} "
        if claim.startswith(here) and not _is_alive(claim.removeprefix(here)):
            instance.report_run_failed(run, "Its process is gone. Run it again to resume.")


def _is_alive(mark: str) -> bool:
    try:
        process = psutil.Process(int(mark.split()[0]))
        return process.status() != psutil.STATUS_ZOMBIE and _mark_of(process) == mark
    except psutil.NoSuchProcess:
        return False


def _mark_of(process: psutil.Process) -> str:
    # The start time tells a process from a later one with the same id.
    return f"{process.pid} {process.create_time() - psutil.boot_time():.0f}"
