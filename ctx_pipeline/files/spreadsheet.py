"""Reads CSV as spreadsheets save it, and writes CSV that they can open safely."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ctx_pipeline.errors import BadInputError
from ctx_pipeline.files.atomic import replacing
from ctx_pipeline.files.limits import MAX_WHOLE_BYTES
from ctx_pipeline.files.scalars import keyword, tidy_text
from ctx_pipeline.files.text import open_text, refuse_code_fence

if TYPE_CHECKING:
    import polars as pl

_SEPARATORS = ",;\t|"
_LINES_ABOVE_HEADER = 30
# Text that already starts with an apostrophe gets one more, so that reading can always drop one.
_FORMULA = r"^('*\s*[=+\-@]|'*[\t\r])"
_ESCAPED = re.compile("'" + _FORMULA[1:])


class Header(NamedTuple):
    """Where a table starts, and its column names as written."""

    line: int
    separator: str
    cells: list[str]


def read_rows(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    aliases: Mapping[str, str] | None = None,
    *,
    others: bool = False,
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row with its first line, as trimmed text by column.

    `aliases` maps another name to the column that it stands for. An optional column that the file
    lacks is not in the rows. Nor are the columns that were not asked for, unless `others` is set.
    """
    csv.field_size_limit(MAX_WHOLE_BYTES)
    with open_text(path) as stream:
        start = list(islice(stream, _LINES_ABOVE_HEADER))
        if not "".join(start).strip():
            raise BadInputError(f"{path}: the file is empty")
        refuse_code_fence(start[0], path)
        header = nearest_header(start, required, aliases)
        columns = _columns(path, header, [*required, *optional], aliases or {}, others)
        if missing := [name for name in required if name not in columns]:
            found = ", ".join(filter(None, header.cells))[:300]
            raise BadInputError(
                f"{path}: line {header.line}: no column is named "
                f"{' or '.join(map(json.dumps, missing))} (found: {found})"
            )
        width = max(place for place, cell in enumerate(header.cells, 1) if cell)
        needed = max((columns[name] + 1 for name in required), default=0)
        for line, cells in _rows(path, chain(start[header.line :], stream), header):
            if len(cells) < needed or any(cells[width:]):
                cause = "it may be cut short"
                if len(cells) > width:
                    cause = f"put text that holds {header.separator!r} in double quotes"
                raise BadInputError(
                    f"{path}: line {line}: the row has {len(cells)} cells where the header has "
                    f"{width}; {cause}"
                )
            cells += [""] * (width - len(cells))
            yield line, {name: _unescaped(cells[place]) for name, place in columns.items()}


def nearest_header(
    lines: Sequence[str], required: Sequence[str], aliases: Mapping[str, str] | None = None
) -> Header:
    """The first line that names most of the required columns, under any usual separator."""
    meaning = {keyword(alias): keyword(name) for alias, name in (aliases or {}).items()}
    wanted = set(map(keyword, required))

    def fit(header: Header) -> tuple[int, bool, int, int]:
        names = set(map(keyword, header.cells))
        named = wanted & (names | {meaning.get(name) for name in names})
        filled = sum(map(bool, header.cells))
        return len(named), filled > 1, -header.line, filled

    candidates = (
        Header(number, separator, [cell.strip() for cell in cells])
        for number, line in enumerate(lines[:_LINES_ABOVE_HEADER], 1)
        for separator in _SEPARATORS
        for cells in csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True)
    )
    return max(candidates, key=fit, default=Header(1, ",", []))


def write_csv(path: Path, frame: "pl.DataFrame", *, byte_order_mark: bool = False) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe. Lists become JSON.

    Excel needs the byte-order mark to show accents, but some programs trip over it.
    """
    import polars as pl

    columns = []
    for column in frame.get_columns():
        if column.dtype.is_nested():
            cells = (
                None if value is None else json.dumps(value, ensure_ascii=False, default=str)
                for value in column.to_list()
            )
            column = pl.Series(column.name, cells, pl.String)
        elif column.dtype in (pl.String, pl.Categorical, pl.Enum):
            column = column.cast(pl.String).str.replace(_FORMULA, "'${1}")
        columns.append(column.alias(re.sub(_FORMULA, r"'\1", column.name)))
    with replacing(path) as temporary:
        pl.DataFrame(columns).write_csv(temporary, include_bom=byte_order_mark)


def _columns(
    path: Path, header: Header, wanted: Sequence[str], aliases: Mapping[str, str], others: bool
) -> dict[str, int]:
    """The place of each column. Its own name wins, and then the earliest alias."""
    places: dict[str, list[int]] = {}
    for place, cell in enumerate(header.cells):
        places.setdefault(keyword(cell), []).append(place)
    columns: dict[str, int] = {}
    for spelling, name in [*zip(wanted, wanted, strict=True), *aliases.items()]:
        if name in wanted and name not in columns and (found := places.pop(keyword(spelling), [])):
            if len(found) > 1:
                raise BadInputError(
                    f'{path}: line {header.line}: {len(found)} columns are named "{spelling}"'
                )
            columns[name] = found[0]
    if others:
        taken = set(columns.values())
        for place, cell in enumerate(header.cells):
            if cell and place not in taken:
                columns.setdefault(_unescaped(cell), place)
    return columns


def _rows(path: Path, lines: Iterable[str], header: Header) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=True)
    line = header.line + 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            # Files that were joined repeat their header, perhaps with its byte-order mark.
            if any(cells) and [cells[0].lstrip("\ufeff"), *cells[1:]] != header.cells:
                yield line, cells
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        cause = str(error)
        if "end of data" in cause:
            cause = "a quote opens and never closes, so the file may be cut short"
        elif "expected after" in cause:
            cause = 'text follows a closing quote; write a quote inside a cell as ""'
        raise BadInputError(f"{path}: line {line}: {cause}") from None


def _unescaped(cell: str) -> str:
    return tidy_text(cell[1:] if _ESCAPED.match(cell) else cell)
