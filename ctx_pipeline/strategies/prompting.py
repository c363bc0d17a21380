"""Prompts for the memory model, and the line formats in which it replies."""

import functools
import re
from collections.abc import Iterable
from pathlib import Path

from ctx_pipeline.scripts.words import words
from ctx_pipeline.strategies.context import Passage

PROMPTS = Path(__file__).parent / "prompts"

_MARKER = re.compile(r"^(?:[-*•]+\s+|#+\s+|\d{1,3}[.)]\s+)+")
_NOTHING = re.compile(r"\W*(?:none|nothing|n/a)\W*", re.IGNORECASE)
_LONGEST_KEY_WORDS = 8


def fill(prompt: Path, **fields: object) -> str:
    """A prompt file with its `{fields}` filled in."""
    return _read(prompt).format(**fields)


@functools.cache
def _read(prompt: Path) -> str:
    return prompt.read_text(encoding="utf-8").strip()


def transcript(passages: Iterable[Passage]) -> str:
    return "\n".join(passage.text for passage in passages)


def words_in(tokens: int) -> int:
    """A length in words to ask for, so that the reply ends before its cap in tokens."""
    return max(1, tokens * 3 // 5)


def lines(reply: str) -> list[str]:
    """The lines that say something, each once, without list markers or bold."""
    bare = (_MARKER.sub("", line.replace("**", "").strip()) for line in reply.splitlines())
    return [line for line in dict.fromkeys(bare) if words(line) and not line.startswith("```")]


def says_nothing(reply: str) -> bool:
    """Whether the reply is the word by which prompts let the model report an empty result."""
    return bool(_NOTHING.fullmatch(reply))


def key_and_value(line: str) -> tuple[str, str] | None:
    """The two sides of `key: value`, or None if the line is anything else."""
    key, _, value = (part.strip() for part in line.partition(": "))
    return (key, value) if 0 < len(words(key)) <= _LONGEST_KEY_WORDS and words(value) else None
