"""Describes tables and checks to the UI. No conversation text enters Dagster's records."""

from collections.abc import Sequence
from typing import Any

import dagster as dg
import polars as pl

from ctx_pipeline.scripts.quality.suite import CheckResult
from ctx_pipeline.tables import Table

_PREVIEW_ROWS = 40
_FINDINGS_SHOWN = 50


def schema_of(table: Table) -> dict[str, Any]:
    columns = [
        dg.TableColumn(name, str(column.dtype), column.description)
        for name, column in table.items()
    ]
    return {"dagster/column_schema": dg.TableSchema(columns)}


def preview(table: pl.DataFrame) -> dict[str, Any]:
    """The first rows of a table of figures."""
    shown = table.head(_PREVIEW_ROWS).with_columns(
        pl.selectors.float().round(4), pl.selectors.temporal().cast(pl.String)
    )
    records = [dg.TableRecord(row) for row in shown.drop(pl.selectors.list()).to_dicts()]
    described = {"preview": dg.MetadataValue.table(records)} if records else {}
    return described | {"dagster/row_count": len(table)}


def counted(partition: pl.DataFrame, **labels: str) -> dict[str, Any]:
    return {"dagster/partition_row_count": len(partition), **labels}


def figures(**values: Any) -> dict[str, Any]:
    """Numbers for the UI to plot. One that is not known is left out."""
    return {name: float(value) for name, value in values.items() if value is not None}


def outcome(name: str, problems: Sequence[str], *, blocking: bool) -> dg.AssetCheckResult:
    """A check that passes if there are no problems."""
    return dg.AssetCheckResult(
        check_name=name,
        passed=not problems,
        severity=dg.AssetCheckSeverity.ERROR if blocking else dg.AssetCheckSeverity.WARN,
        description="\n".join(problems[:3]) or None,
        metadata={"findings": len(problems), "first": "\n".join(problems[:_FINDINGS_SHOWN])},
    )


def outcomes(checks: Sequence[CheckResult]) -> list[dg.AssetCheckResult]:
    return [
        outcome(
            check.name,
            [] if check.passed else [*map(str, check.findings)] or [check.description],
            blocking=check.blocking,
        )
        for check in checks
    ]
