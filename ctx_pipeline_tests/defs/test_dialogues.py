from pathlib import Path

import dagster as dg
import pytest

from ctx_pipeline.defs.instance import open_instance
from ctx_pipeline.home import shipped
from ctx_pipeline_tests.support.project import is_probe, reader, write_project


@pytest.mark.model
def test_dialogues_run_under_each_strategy_and_follow_their_file(ctx, server):
    talk = shipped("examples/dialogues/throughput.yaml").read_text()
    Path("talk.yaml").write_text(talk)
    write_project(
        scripts=1,
        strategies=["full", "sliding_window", "oracle"],
        dialogues={"configs": "talk.yaml", "repetitions": 2, "max_turns": 4},
    )
    server.respond = lambda call: reader(call) if is_probe(call) else f"Idea {len(call.prompt)}."
    ctx("run", "--out", "out")
    assert "Dialogues" in Path("out/report.html").read_text()
    with open_instance() as instance:
        assert instance.get_materialized_partitions(dg.AssetKey("dialogue_runs")) == {
            "full",
            "sliding_window@120",
        }
        event = instance.get_latest_materialization_event(dg.AssetKey("dialogue_metrics"))
    assert event.asset_materialization.metadata["dagster/row_count"].value == 4

    server.calls.clear()
    ctx("run")
    assert not server.calls
    Path("talk.yaml").write_text(talk.replace("lend tools", "lend seeds"))
    ctx("run")
    assert server.calls
    assert not any("plan 0" in call.prompt for call in server.calls)
