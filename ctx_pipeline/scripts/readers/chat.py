"""Chat logs in the OpenAI, Anthropic and ShareGPT forms."""

from typing import Any

from ctx_pipeline.files.json_stream import json_in_text
from ctx_pipeline.files.scalars import keyword
from ctx_pipeline.scripts.readers.content_parts import CALLS, RESULTS, plain_text, tool_call
from ctx_pipeline.scripts.readers.context_collapse import turn_ids
from ctx_pipeline.scripts.readers.dates import shown_date
from ctx_pipeline.scripts.readers.draft import Draft, as_id, listed
from ctx_pipeline.scripts.readers.own import own_probes

MESSAGE_LISTS = ("messages", "conversations", "conversation")
CONVERSATION_IDS = ("script_id", "conversation_id", "session_id", "thread_id", "chat_id")
DATES = ("date", "timestamp", "created_at", "datetime", "time")
_CONTENTS = ("content", "value", "text", "parts", "message", "refusal")


def is_message(record: object) -> bool:
    """Whether this is one message, as opposed to a conversation."""
    if not isinstance(record, dict):
        return False
    if record.get("type") in (*CALLS, *RESULTS, "reasoning"):
        return True
    return bool(record.keys() & {"role", "from"}) and bool(
        record.keys() & {*_CONTENTS, "tool_calls", "function_call"}
    )


def first_given(record: dict[str, Any], keys: tuple[str, ...]) -> Any:
    """The value of the first of these keys that has one."""
    return next((record[key] for key in keys if record.get(key) not in (None, "")), None)


def read_chat(record: dict[str, Any], where: str) -> Draft:
    """A turn's id is its message's position, from 1. A separate system prompt is turn 0."""
    name = as_id(first_given(record, (*CONVERSATION_IDS, "id")))
    draft = Draft(where, {"id": name, "domain": record.get("domain") or None})
    key = next(key for key in MESSAGE_LISTS if key in record)
    messages = draft.mappings(record[key], key)
    turns: list[dict[str, Any]] = []
    if system := plain_text(record.get("system"), draft, "0"):
        turns.append({"id": "0", "role": "system", "content": system})
    for number, message in zip(turn_ids(draft, messages), messages, strict=True):
        made = _turns(draft, message, number)
        # The Responses API logs parallel calls as one item each. Their results follow them all.
        if message.get("type") in CALLS and turns and turns[-1].get("tool_calls"):
            turns[-1]["tool_calls"] += made[0]["tool_calls"]
            continue
        date = shown_date(first_given(message, DATES))
        for part, turn in enumerate(made, 1):
            turns.append(turn | {"id": number if part == 1 else f"{number}.{part}", "date": date})
    draft.fields |= {"turns": turns, "probes": own_probes(draft, record)}
    return draft


def _turns(draft: Draft, message: dict[str, Any], number: str) -> list[dict[str, Any]]:
    """Tool results inside a message become turns of their own, ahead of its text."""
    kind = message.get("type")
    if kind == "reasoning":
        return []
    if kind in RESULTS:
        return [_result(draft, message, number)]
    if kind in CALLS:
        return [{"role": "assistant", "tool_calls": [tool_call(message, draft, number, 1)]}]
    if not message.keys() & {*_CONTENTS, "tool_calls", "function_call"}:
        draft.refuse('"content" is missing', f"turn {number}")
    written_role, content = first_given(message, ("role", "from")), first_given(message, _CONTENTS)
    if keyword(str(written_role)) in ("function_call", "tool_call"):
        return [_sharegpt_call(draft, content, number)]
    role = draft.role(written_role, number)
    if role == "tool":
        return [_result(draft, message | {"content": content}, number)]
    parts = listed(content)
    calls = [part for part in parts if _kind(part) in CALLS]
    calls += listed(message.get("tool_calls")) + listed(message.get("function_call"))
    results = [_result(draft, part, number) for part in parts if _kind(part) in RESULTS]
    rest = [part for part in parts if _kind(part) not in (*CALLS, *RESULTS)]
    turn = {
        "role": role,
        "content": plain_text(rest, draft, number),
        "speaker": first_given(message, ("speaker", "name")),
        "tool_calls": [tool_call(call, draft, number, n) for n, call in enumerate(calls, 1)],
    }
    if calls:
        return [turn, *results]
    return results if results and not turn["content"] else [*results, turn]


def _kind(part: object) -> object:
    return part.get("type") if isinstance(part, dict) else None


def _result(draft: Draft, result: dict[str, Any], number: str) -> dict[str, Any]:
    output = plain_text(first_given(result, ("content", "output")), draft, number)
    return {
        "role": "tool",
        "content": f"Error: {output}" if result.get("is_error") else output,
        "tool_call_id": first_given(result, ("tool_call_id", "tool_use_id", "call_id")),
    }


def _sharegpt_call(draft: Draft, content: Any, number: str) -> dict[str, Any]:
    """ShareGPT writes a call as JSON text. What does not parse is kept as the call's arguments."""
    calls = listed(json_in_text(content) if isinstance(content, str) else content)
    if not calls or not all(isinstance(call, dict) and "name" in call for call in calls):
        calls = [{"name": "function", "arguments": content}]
    made = [tool_call(call, draft, number, place) for place, call in enumerate(calls, 1)]
    return {"role": "assistant", "tool_calls": made}
