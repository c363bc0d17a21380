"""The three jobs into which the sensors, the schedule and the command line divide the assets."""

import dagster as dg

READ, REPLAY, COMPARE = "read_scripts", "replay_strategy", "compare_strategies"
PARTITIONED = ("conversation_runs", "judgments", "dialogue_runs")

_partitioned = dg.AssetSelection.assets(*PARTITIONED)
_scripts = dg.AssetSelection.assets("scripts")
jobs = [
    dg.define_asset_job(READ, _scripts, description="Reads and checks the datasets."),
    dg.define_asset_job(REPLAY, _partitioned, description="Plays and judges one strategy."),
    dg.define_asset_job(
        COMPARE,
        dg.AssetSelection.all() - _partitioned - _scripts,
        description="Tests the judge, compares the strategies, and writes the report.",
    ),
]
