"""Tool calls as plain text, for a server that rejects tools."""

import json
from dataclasses import replace
from pathlib import Path

from ctx_pipeline.fingerprint import fingerprint
from ctx_pipeline.llm.protocol import Message, Reply, Request, StopReason, ToolUse

_PROMPT = Path(__file__).with_suffix(".txt")


def describe_tools(request: Request) -> Request:
    """The same request, with its tools in the system prompt and their calls in the messages."""
    listed = "\n".join(
        f"- {tool.name}: {tool.description} {json.dumps(tool.parameters)}" for tool in request.tools
    )
    guide = _PROMPT.read_text(encoding="utf-8").replace("{tools}", listed) if listed else ""
    system = f"{request.system}\n\n{guide}".strip()
    return replace(request, system=system, tools=(), messages=tuple(map(_plain, request.messages)))


def read_tool_use(request: Request, reply: Reply) -> Reply:
    """The reply as a tool call, if its text calls one of the request's tools."""
    try:
        call, _ = json.JSONDecoder().raw_decode(reply.text, reply.text.index("{"))
    except (ValueError, RecursionError):
        return reply
    if call.get("tool") not in [tool.name for tool in request.tools]:
        return reply
    identifier = f"call_{fingerprint(len(request.messages), call)[:12]}"
    use = ToolUse(identifier, call["tool"], json.dumps(call.get("arguments", {})))
    return replace(reply, text="", stop=StopReason.TOOL_CALLS, tool_uses=(use,))


def _plain(message: Message) -> Message:
    if message.role == "tool":
        return Message("user", f"The tool returned:\n{message.content}")
    calls = (f'{{"tool": "{u.name}", "arguments": {u.arguments}}}' for u in message.tool_uses)
    return Message(message.role, "\n".join(filter(None, (message.content, *calls))))
