"""Puts a request's messages in the order that every provider accepts."""

from dataclasses import replace

from ctx_pipeline.llm.protocol import Message

_OPENING = Message("user", "(The conversation begins.)")
_CLOSING = Message("user", "(Continue.)")
_NO_OUTPUT = "(no output)"


def normalise(messages: tuple[Message, ...]) -> list[Message]:
    """No empty content, no neighbours of one role, and the user's side first and last."""
    tidy: list[Message] = []
    for message in messages:
        blank = not message.content or message.content.isspace()
        if message.role == "tool":
            tidy.append(replace(message, content=_NO_OUTPUT) if blank else message)
        elif blank and not message.tool_uses:
            continue
        elif tidy and tidy[-1].role == message.role:
            content = "\n\n".join(m.content for m in (tidy[-1], message) if m.content.strip())
            tidy[-1] = Message(message.role, content, tidy[-1].tool_uses + message.tool_uses)
        else:
            tidy.append(replace(message, content="") if blank else message)
    if not tidy or tidy[0].role != "user":
        tidy.insert(0, _OPENING)
    if tidy[-1].role == "assistant":
        tidy.append(_CLOSING)
    return tidy
