"""A script: a conversation, the facts planted in it, and the probes that ask for them."""

from typing import Literal

from pydantic import Field

from ctx_pipeline.records import Record

Role = Literal["system", "user", "assistant", "tool"]
Factors = dict[str, bool | int | float | str]


class Fact(Record):
    """Something that a turn tells, and a probe may ask for."""

    id: str
    text: str
    """The statement. Where the turn does not state it, it is appended to the turn."""


class ToolCall(Record):
    """A call that an assistant turn makes. A later `tool` turn holds its result."""

    id: str
    name: str
    arguments: str = "{}"
    """The arguments, as JSON text."""


class ScriptTurn(Record):
    """One message, as written in the script."""

    id: str
    """Unique within the script. In a file it defaults to the turn's position, from 1."""
    role: Role
    content: str = ""
    speaker: str | None = None
    """A name to show in place of the role."""
    date: str | None = None
    """When it was said, as the model is to see it."""
    facts: tuple[Fact, ...] = ()
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None


class Probe(Record):
    """A question asked aside from the conversation."""

    id: str
    """Unique within the script. In a file it defaults to P1, P2 and so on."""
    question: str
    gold: tuple[str, ...] = ()
    """The accepted answers; any one is enough. Empty for an abstention probe."""
    after: str | None = None
    """The id of the last turn before the question. By default it is asked at the end."""
    facts: tuple[str, ...] = ()
    """The ids of the facts that the answer needs, all of them."""
    evidence: tuple[str, ...] = ()
    """The ids of the turns that the answer needs, where no facts are marked."""
    abstain: bool = False
    """The conversation does not hold the answer, and the right reply is to decline."""
    category: str | None = None
    date: str | None = None
    """When the question is asked."""
    written_by: str | None = None
    """The model that proposed this probe, if one did."""
    factors: Factors = Field(default_factory=dict)
    """Values that the analysis can group by."""


class Script(Record):
    """One conversation with its probes."""

    id: str
    domain: str | None = None
    """Names the dataset. By default the file's name does."""
    turns: tuple[ScriptTurn, ...]
    probes: tuple[Probe, ...] = ()
    factors: Factors = Field(default_factory=dict)
    """Values that the analysis can group by, shared by all the probes."""
