"""Dates are shown as written. Only numbers, which no model could read as dates, are spelled out."""

import re
from datetime import datetime, timedelta
from typing import Any

from ctx_pipeline.scripts.readers.draft import as_text

_SPREADSHEET_DAYS = re.compile(r"[2-7]\d{4}([.,]\d+)?")
_UNIX_TIME = re.compile(r"([12]\d{9})(\d{3}|\.\d+)?")
_YEAR_FIRST = re.compile(
    r"(\d{4})[/.-](\d\d?)[/.-](\d\d?)(?:\s*\(\w+\))?(?:[T\s]+(\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)?)?"
    r"(?:Z| UTC|\+00:00)?"
)


def shown_date(written: Any) -> str | None:
    """A spreadsheet's day number or a Unix time as a date, the latter in UTC. Text is kept."""
    text = as_text(written)
    if not isinstance(text, str) or not (text := text.strip()):
        return None
    if _SPREADSHEET_DAYS.fullmatch(text):
        minutes = round(float(text.replace(",", ".")) * 24 * 60)
        moment = datetime(1899, 12, 30) + timedelta(minutes=minutes)
    elif found := _UNIX_TIME.fullmatch(text):
        moment = datetime(1970, 1, 1) + timedelta(seconds=int(found[1]))
    else:
        return text
    return f"{moment:%Y-%m-%d %H:%M}".removesuffix(" 00:00")


def year_first(written: object) -> tuple[int, ...] | None:
    """A key that sorts dates such as `2023/05/25 (Thu) 20:21`. Other orders are ambiguous: None."""
    found = _YEAR_FIRST.fullmatch(" ".join(str(written).split()))
    return tuple(int(part or 0) for part in found.groups()) if found else None
