"""Assets, checks, sensors and schedules: the only package that imports Dagster."""
