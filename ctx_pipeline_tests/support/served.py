"""The project in the working folder, served by `ctx-pipeline ui` with the real daemon."""

import contextlib
import time
import urllib.request
from pathlib import Path

import dagster as dg
from dagster._core.execution.backfill import BulkActionStatus

from cluster.services import free_ports, running
from ctx_pipeline.defs.instance import UNFINISHED, open_instance
from ctx_pipeline_tests.support.project import COMMAND


def eventually(condition, seconds=600, log=None):
    """Waits for a true value, and returns it."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, log and Path(log).read_text()[-6000:]
        time.sleep(0.5)
    return value


class Served:
    def __init__(self, url, instance):
        self.url, self.instance = url, instance
        self._seen = 0

    def until(self, condition):
        return eventually(condition, log="ui.log")

    def is_idle(self):
        backfills = self.instance.get_backfills(status=BulkActionStatus.REQUESTED)
        return not backfills and not self.instance.get_runs(dg.RunsFilter(statuses=UNFINISHED))

    def latest(self, asset):
        """The metadata of the asset's latest materialization."""
        event = self.instance.get_latest_materialization_event(dg.AssetKey(asset))
        metadata = event.asset_materialization.metadata if event else {}
        return {name: value.value for name, value in metadata.items()}

    def recall(self):
        """Each strategy's recall, as the UI plots it."""
        plotted = self.latest("efficiency_table").items()
        return {name[4:]: value for name, value in plotted if name.startswith("frr/")}

    def replayed(self):
        """The partitions of conversation_runs that were materialized since the last call."""
        found = self.instance.fetch_materializations(dg.AssetKey("conversation_runs"), 1000).records
        new = [record for record in found if record.storage_id > self._seen]
        self._seen = max([self._seen, *(record.storage_id for record in new)])
        return sorted(record.partition_key for record in new)


@contextlib.contextmanager
def served():
    (port,) = free_ports(1)
    url = f"http://127.0.0.1:{port}"

    def answers():
        urllib.request.urlopen(f"{url}/server_info", timeout=5).close()

    with (
        running([*COMMAND, "ui", "--port", port], Path("ui.log"), answers),
        open_instance() as instance,
    ):
        yield Served(url, instance)
