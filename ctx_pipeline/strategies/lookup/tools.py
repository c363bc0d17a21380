"""The tools over an archive: two that suffice, and ten more that overlap with them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from ctx_pipeline.llm.protocol import Tool
from ctx_pipeline.strategies.lookup.archive import Archive

_SPAN = re.compile(r"(?<![\d-])(\d{1,9})(?:\s*(?:-|–|to)\s*(\d{1,9}))?")


@dataclass(frozen=True, slots=True)
class Lookup:
    """A tool of one argument. One that takes a `query` previews entries; the others load them."""

    parameter: Literal["query", "entries", "count"]
    description: str
    find: Callable[[Archive, str], list[int]]

    @property
    def loads(self) -> bool:
        return self.parameter != "query"

    def as_tool(self, name: str) -> Tool:
        schema = {
            "type": "object",
            "properties": {self.parameter: {"type": "string"}},
            "required": [self.parameter],
        }
        return Tool(name, self.description, schema)


def _numbered(archive: Archive, argument: str) -> list[int]:
    named = (
        range(max(1, int(first)), min(len(archive.entries), int(last or first)) + 1)
        for first, last in _SPAN.findall(argument)
    )
    return list(dict.fromkeys(number for span in named for number in span))


def _around(archive: Archive, argument: str) -> list[int]:
    spans = (f"{number} {number - 1}-{number + 1}" for number in _numbered(archive, argument))
    return _numbered(archive, " ".join(spans))


def _opening(archive: Archive, argument: str) -> list[int]:
    return _numbered(archive, f"1-{argument}") if argument.isdecimal() else []


def _latest(archive: Archive, argument: str) -> list[int]:
    return [len(archive.entries) + 1 - number for number in _opening(archive, argument)]


def _containing(archive: Archive, argument: str) -> list[int]:
    wanted = argument.casefold()
    return [n for n, entry in enumerate(archive.entries, 1) if wanted in entry.text.casefold()]


def _newest_matches(archive: Archive, argument: str) -> list[int]:
    return sorted(archive.search(argument), reverse=True)


def _search_of(kind: str) -> Callable[[Archive, str], list[int]]:
    def find(archive: Archive, argument: str) -> list[int]:
        found = ((n, archive.entries[n - 1]) for n in archive.search(argument))
        return [n for n, e in found if kind == (e.role if e.tool_output is None else "tool")]

    return find


TOOLS = {
    "search": Lookup("query", "Finds entries by keywords, and previews them.", Archive.search),
    "read": Lookup("entries", "Loads entries by number, such as 7 or 7-9.", _numbered),
    "lookup": Lookup("query", "Looks up information in the conversation.", Archive.search),
    "find_text": Lookup("query", "Finds entries that contain a text.", _containing),
    "search_recent": Lookup("query", "Searches the history, newest first.", _newest_matches),
    "search_user": Lookup("query", "Searches the user's messages.", _search_of("user")),
    "search_assistant": Lookup("query", "Searches the replies.", _search_of("assistant")),
    "search_tool_results": Lookup("query", "Searches tools' output.", _search_of("tool")),
    "get_message": Lookup("entries", "Gets a message by its number.", _numbered),
    "read_around": Lookup("entries", "Loads an entry with its neighbours.", _around),
    "read_first": Lookup("count", "Loads a number of the oldest entries.", _opening),
    "read_latest": Lookup("count", "Loads a number of the newest entries.", _latest),
}
TOOL_SETS = {"few": ("search", "read"), "many": tuple(TOOLS)}
