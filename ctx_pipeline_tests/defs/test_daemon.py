"""Edits under a running server, with Dagster's real daemon."""

from pathlib import Path

import dagster as dg
import pytest

from ctx_pipeline_tests.support.project import script, write_benchmark, write_project, write_scripts
from ctx_pipeline_tests.support.served import served

PLUGIN = """
from ctx_pipeline import Context, Strategy

class Mine(Strategy):
    def recall(self, question):
        return Context(self.turns[-{}:])
"""


@pytest.mark.services
@pytest.mark.timeout(2400)
def test_each_edit_reruns_only_what_depends_on_it(ctx, server):
    first = {"strategies": ["full", "mine.py:Mine"], "daily_cost_usd": 100}
    write_project(scripts=2, **first)
    Path("mine.py").write_text(PLUGIN.format(2))
    ctx("run")

    with served() as ui:

        def settles_at(recall):
            """The partitions that were replayed, and the calls made, once the tables show this."""
            ui.until(lambda: ui.recall() == recall and ui.is_idle())
            calls = len(server.calls)
            server.calls.clear()
            return ui.replayed(), calls

        assert settles_at({"full": 1, "Mine@120": 0.25}) == (["Mine@120", "full"], 16)

        Path("mine.py").write_text(PLUGIN.format(1))
        assert settles_at({"full": 1, "Mine@120": 0}) == (["Mine@120"], 8)

        Path("plans.json").write_text('[{"id": "plan_0", "tur')
        check = dg.AssetCheckKey(dg.AssetKey("scripts"), "readable")
        latest = ui.instance.event_log_storage.get_latest_asset_check_execution_by_key
        ui.until(lambda: latest([check])[check].status.value == "FAILED")
        assert settles_at({"full": 1, "Mine@120": 0}) == ([], 0)

        edited = script(1)
        edited["probes"][0]["question"] = "What is the shed code?"
        write_scripts([script(0), edited])
        assert settles_at({"full": 0.875, "Mine@120": 0}) == (["Mine@120", "full"], 2)

        write_benchmark(**first | {"strategies": ["full", "mine.py:Mine", "oracle"]})
        assert settles_at({"full": 0.875, "Mine@120": 0, "oracle": 0.875}) == (["oracle"], 8)

        write_benchmark(**first | {"strategies": ["full", "oracle"]})
        assert settles_at({"full": 0.875, "oracle": 0.875}) == ([], 0)
        assert ui.instance.get_dynamic_partitions("strategy") == ["full", "oracle"]

        write_project(scripts=2, **first)
        Path("mine.py").write_text(PLUGIN.format(2))
        assert settles_at({"full": 1, "Mine@120": 0.25})[1] == 0
        ui.until(lambda: "oracle" not in ui.latest("report")["comparison"])
