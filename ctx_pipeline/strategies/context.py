"""What a strategy hands over, and how its size is counted."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ctx_pipeline.llm.protocol import Tokenizer
from ctx_pipeline.scripts.turn import Turn


@dataclass(frozen=True, slots=True)
class Note:
    """Text that is not a turn, such as a summary."""

    text: str
    rewritten: bool = True
    """False for headings, rules and references, which are not searched for the gold answer."""


Passage = Turn | Note


@dataclass(frozen=True, slots=True, init=False)
class Context:
    """The passages that the answering model reads, in order, one after another on new lines."""

    passages: tuple[Passage, ...]

    def __init__(self, passages: Iterable[Passage] = ()) -> None:
        object.__setattr__(self, "passages", tuple(passages))

    @property
    def text(self) -> str:
        return "".join(f"{passage.text}\n" for passage in self.passages)


class Ruler:
    """Measures passages as the budget does, and counts each text once."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        self._sizes: dict[str, int] = {}

    def size(self, passage: Passage) -> int:
        """The tokens of a passage with its line break."""
        size = self._sizes.get(passage.text)
        if size is None:
            size = self._sizes[passage.text] = self.tokenizer.count(f"{passage.text}\n")
        return size

    def total(self, passages: Iterable[Passage]) -> int:
        return sum(map(self.size, passages))

    def newest_that_fit(self, turns: Sequence[Turn], tokens: int) -> list[Turn]:
        """The longest run of whole turns that ends with the newest and fits, in order."""
        start = len(turns)
        while start and (tokens := tokens - self.size(turns[start - 1])) >= 0:
            start -= 1
        return list(turns[start:])

    def clip(self, passage: Passage, tokens: int, *, keep_end: bool = False) -> Passage | None:
        """The passage cut down to `tokens`, or None where nothing of it fits.

        A turn keeps its date and speaker. One with tool output loses only output, never the call.
        """
        if self.size(passage) <= tokens:
            return passage
        if isinstance(passage, Note):
            part = "text"
        else:
            part = "content" if passage.tool_output is None else "tool_output"
        cut = self.tokenizer.tail if keep_end else self.tokenizer.head
        whole: str = getattr(passage, part)
        room = tokens - self.size(replace(passage, **{part: ""}))  # type: ignore[arg-type]
        while room > 0 and (kept := cut(whole, room).strip()):
            clipped = replace(passage, **{part: kept})  # type: ignore[arg-type]
            excess = self.size(clipped) - tokens
            if excess <= 0:
                return clipped
            room -= excess
        return None
