"""Reads YAML, JSON and JSON Lines into plain values."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ctx_pipeline.errors import BadInputError
from ctx_pipeline.files.json_stream import open_json
from ctx_pipeline.files.text import read_text
from ctx_pipeline.files.yaml_values import yaml_documents


def read_yaml(path: Path) -> Any:
    """The file's one document. Keys are always text."""
    documents = yaml_documents(read_text(path), path)
    if not documents:
        raise BadInputError(f"{path}: the file is empty")
    if len(documents) > 1:
        raise BadInputError(
            f"{path}: the file holds {len(documents)} YAML documents; remove the --- between them"
        )
    return documents[0]


def read_json(path: Path) -> Any:
    """The file's one value."""
    with open_json(path) as stream:
        value = stream.value()
        if stream.peek():
            stream.fail("more follows the end of the JSON value")
        return value


def read_json_lines(path: Path) -> Iterator[tuple[int, Any]]:
    """Each record with its line, streamed. Records in one JSON list are read the same way."""
    with open_json(path) as stream:
        while start := stream.peek():
            for _ in stream.items() if start == "[" else [None]:
                stream.peek()
                yield stream.line, stream.value()
