"""Chooses the reader by what a file holds. Its name only settles what the content leaves open."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, Literal

from ctx_pipeline.errors import BadInputError
from ctx_pipeline.files.text import first_text, open_text, refuse_code_fence
from ctx_pipeline.scripts.readers import chat
from ctx_pipeline.scripts.readers.context_collapse import (
    PROBE_KEYS,
    is_context_collapse,
    read_context_collapse,
)
from ctx_pipeline.scripts.readers.draft import Draft, NotConversationsError, as_id, listed
from ctx_pipeline.scripts.readers.errata import Errata
from ctx_pipeline.scripts.readers.locomo import read_locomo
from ctx_pipeline.scripts.readers.longmemeval import read_longmemeval
from ctx_pipeline.scripts.readers.own import check_header, read_own
from ctx_pipeline.scripts.readers.records import Entry, json_entries, yaml_entries
from ctx_pipeline.scripts.readers.turn_table import read_turn_table, turn_columns

Syntax = Literal["json", "yaml", "csv"]

SUFFIXES: dict[str, Syntax] = {
    ".json": "json",
    ".jsonl": "json",
    ".ndjson": "json",
    ".yaml": "yaml",
    ".yml": "yaml",
    ".csv": "csv",
    ".tsv": "csv",
}
_JSON_START = re.compile(r'\s*(\[\s*[\[{\]]|\{\s*["}])')
_YAML_START = re.compile(r"(?:[ \t]*(?:#.*)?\n)*(---|- |[\w$]+:\s)")
_WRAPPERS = ("conversations", "chats", "data")
_BODIES = {"turns", "haystack_sessions", *chat.MESSAGE_LISTS}
_EXPECTED = 'a conversation has "turns", "messages", "conversations" or "haystack_sessions"'


def named_syntax(path: Path) -> Syntax | None:
    """What the file's name says that it is."""
    return SUFFIXES.get(Path(path.name.lower().removesuffix(".gz")).suffix)


def syntax_of(path: Path, start: str, *, has_header: bool) -> Syntax | None:
    """The syntax of a file that starts so. `has_header` says that it reads as the wanted table."""
    refuse_code_fence(start, path)
    named = named_syntax(path)
    if _JSON_START.match(start):
        return "yaml" if named == "yaml" else "json"
    if has_header and named != "yaml":
        return "csv"
    return "yaml" if _YAML_START.match(start) and named != "csv" else named


def read_drafts(path: Path, errata: Errata | None) -> Iterator[Draft]:
    """The conversations of one file."""
    start = first_text(path)
    columns = turn_columns(start.split("\n"))
    syntax = syntax_of(path, start, has_header=len(columns) == 2)
    if syntax in ("json", "yaml"):
        entries = (json_entries if syntax == "json" else yaml_entries)(path, "scripts")
        return _from_entries(entries, errata)
    if syntax == "csv" and ("content" in columns or not start.strip()):
        return read_turn_table(path)
    open_text(path).close()
    if syntax == "csv":
        raise NotConversationsError(
            f'{path}: a table of turns needs a header with the columns "role" and "content"'
        )
    cause = "this is not JSON, YAML or a CSV of turns" if start.strip() else "the file is empty"
    raise NotConversationsError(f"{path}: {cause}")


def _from_entries(entries: Iterator[Entry], errata: Errata | None) -> Iterator[Draft]:
    refusal: type[BadInputError] = NotConversationsError
    runs = groupby(
        _unwrapped(entries), lambda entry: (chat.is_message(entry.value), entry.outer_list)
    )
    had_messages = False
    for (are_messages, _), run in runs:
        if are_messages:
            yield from _from_messages(list(run))
            refusal, had_messages = BadInputError, True
            continue
        for value, where, _ in run:
            draft = _from_record(value, where, errata)
            if draft is None and had_messages:
                raise BadInputError(f'{where}: a message needs a "role" and a "content"')
            if draft is None:
                raise refusal(f"{where}: {_what_it_is(value, where)}")
            yield draft
            refusal = BadInputError


def _unwrapped(entries: Iterator[Entry]) -> Iterator[Entry]:
    """An export often puts its list of conversations under one key."""
    for entry in entries:
        record = entry.value if isinstance(entry.value, dict) else {}
        wrapped = listed(chat.first_given(record, _WRAPPERS))
        first = wrapped[0] if wrapped else None
        if isinstance(first, dict) and first.keys() & _BODIES and not chat.is_message(first):
            for place, item in enumerate(wrapped, 1):
                yield Entry(item, f"{entry.where}, item {place}")
        else:
            yield entry


def _from_record(record: Any, where: str, errata: Errata | None) -> Draft | None:
    if isinstance(record, list) and any(map(chat.is_message, record)):
        record = {"messages": record}
    if not isinstance(record, dict):
        return None
    if "haystack_sessions" in record:
        return read_longmemeval(record, where)
    if isinstance(record.get("conversation"), dict):
        return read_locomo(record, where, errata)
    if "turns" in record:
        return (read_context_collapse if is_context_collapse(record) else read_own)(record, where)
    if any(isinstance(record.get(key), list) for key in chat.MESSAGE_LISTS):
        return chat.read_chat(record, where)
    return None


def _from_messages(entries: list[Entry]) -> Iterator[Draft]:
    """Bare messages are one conversation, or one for each id that they name."""
    groups: dict[str | None, list[Entry]] = {}
    name = None
    for entry in entries:
        named = as_id(chat.first_given(entry.value, (*chat.CONVERSATION_IDS, "conversation")))
        name = name if named is None else str(named)
        groups.setdefault(name, []).append(entry)
    for name, group in groups.items():
        messages = [entry.value for entry in group]
        if any(message.keys() & PROBE_KEYS for message in messages):
            yield read_context_collapse({"script_id": name, "turns": messages}, group[0].where)
        else:
            yield chat.read_chat({"id": name, "messages": messages}, group[0].where)


def _what_it_is(value: Any, where: str) -> str:
    if not isinstance(value, dict):
        return f"this is not a conversation: {_EXPECTED}"
    if "format_version" in value and value.keys() & {"scripts", "script"}:
        check_header({"format_version": value["format_version"]}, where)
    if "scripts" in value:
        return '"scripts" must be a list'
    if {"question_id", "error_type"} <= value.keys():
        return "these are errata, not conversations; give them as `errata`"
    if "probes" in value or {"question", "gold"} <= value.keys():
        return 'these are probes with no "turns"; give a side file as `probes`'
    return f"this is not a conversation: {_EXPECTED} (found: {', '.join(value)[:200] or 'no key'})"
