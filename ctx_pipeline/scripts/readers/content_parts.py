"""The typed parts that a chat message's content may be made of."""

from typing import Any

from ctx_pipeline.scripts.readers.draft import Draft, as_json, as_text, listed

CALLS = ("tool_use", "server_tool_use", "mcp_tool_use", "function_call", "custom_tool_call")
RESULTS = (
    "tool_result",
    "mcp_tool_result",
    "web_search_tool_result",
    "web_fetch_tool_result",
    "code_execution_tool_result",
    "function_call_output",
    "custom_tool_call_output",
)
_HIDDEN = ("thinking", "redacted_thinking", "reasoning")
_MEDIA = {
    "image": "image",
    "image_url": "image",
    "input_image": "image",
    "audio": "audio",
    "input_audio": "audio",
    "file": "file",
    "input_file": "file",
    "document": "file",
}


def plain_text(content: object, draft: Draft, turn: str) -> str:
    """The text of the parts. Media leave a placeholder, and a model's hidden reasoning nothing."""
    parts = listed(content)
    if parts and all(
        isinstance(part, dict) and not part.keys() & {"type", "text"} for part in parts
    ):
        return as_json(content)
    return "\n".join(filter(None, (_text(part, draft, turn) for part in parts)))


def tool_call(written: object, draft: Draft, turn: str, place: int) -> dict[str, Any]:
    """A call in any provider's form. One that has no id gets its turn's."""
    call = written if isinstance(written, dict) else {}
    function = call.get("function") or call.get("custom") or call
    if not isinstance(function, dict) or not function.get("name"):
        draft.refuse('a tool call needs a "name"', f"turn {turn}")
    arguments = function.get("arguments") or function.get("input") or function.get("args") or {}
    return {
        "id": call.get("call_id") or call.get("id") or f"call-{turn}-{place}",
        "name": function["name"],
        "arguments": as_json(arguments),
    }


def _text(part: Any, draft: Draft, turn: str) -> str:
    if not isinstance(part, dict):
        return "" if part is None else as_json(as_text(part))
    kind = str(part.get("type"))
    if kind in _HIDDEN:
        return ""
    source = part.get("source")
    if isinstance(source, dict) and source.get("type") == "text":
        return str(source.get("data") or "")
    if kind in _MEDIA:
        message = f"the {_MEDIA[kind]} is not read; [{_MEDIA[kind]}] stands in its place"
        draft.note("warning", "unread_input", message, turn=turn)
        return f"[{_MEDIA[kind]}]"
    if kind in ("text", "input_text", "output_text", "refusal") or part.keys() == {"text"}:
        text = part.get("text", part.get("refusal"))
        text = text.get("value") if isinstance(text, dict) else text
        return "" if text is None else as_json(as_text(text))
    return as_json({key: value for key, value in part.items() if key != "encrypted_content"})
