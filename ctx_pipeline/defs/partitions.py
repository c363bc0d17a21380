"""The partitions: one for each variant of a strategy."""

import dagster as dg

PARTITIONS_NAME = "strategy"
strategies = dg.DynamicPartitionsDefinition(name=PARTITIONS_NAME)
