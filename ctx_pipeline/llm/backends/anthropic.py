"""`anthropic/NAME`: Anthropic's messages."""

import json
from typing import Any

from ctx_pipeline.llm.backends.anthropic_batches import AnthropicBatches
from ctx_pipeline.llm.backends.hosted import Body, HostedProvider, whole
from ctx_pipeline.llm.backends.messages import normalise
from ctx_pipeline.llm.backends.protocol import BatchApi, TransientError
from ctx_pipeline.llm.protocol import Message, Reply, Request, StopReason, ToolUse, Usage

_LARGEST_UNSTREAMED_CAP = 21_333
_NOT_TAKEN = ("temperature", "top_p", "frequency_penalty", "presence_penalty", "seed")
_STOPS = {
    "end_turn": StopReason.END,
    "stop_sequence": StopReason.END,
    "max_tokens": StopReason.LENGTH,
    "tool_use": StopReason.TOOL_CALLS,
    "refusal": StopReason.REFUSAL,
    "model_context_window_exceeded": StopReason.OVERFLOW,
}


class Anthropic(HostedProvider):
    """Marks `Request.shared_prefix` for the prompt cache, which Anthropic uses only when told."""

    default_url = "https://api.anthropic.com"
    url_variable = "ANTHROPIC_BASE_URL"
    key_variables = ("ANTHROPIC_API_KEY",)

    def open(self) -> None:
        import anthropic

        self.connect(anthropic, anthropic.AsyncAnthropic)
        for name in _NOT_TAKEN:
            if getattr(self.settings, name) is not None:
                self.note(f"Anthropic takes no {name}, so that setting is not honoured")

    def batches(self) -> BatchApi:
        return AnthropicBatches(self)

    def body(self, request: Request) -> Body:
        body: Body = {
            "model": self.model,
            "max_tokens": request.max_tokens + self.settings.reasoning_tokens,
            "messages": _messages(request),
        }
        if request.system.strip():
            body["system"] = request.system
        if request.tools:
            body["tools"] = [
                {"name": t.name, "description": t.description, "input_schema": t.parameters}
                for t in request.tools
            ]
        output: Body = {}
        if request.schema is not None and "the schema" not in self.rejected:
            output["format"] = {"type": "json_schema", "schema": request.schema}
        if self.settings.reasoning_effort and "reasoning_effort" not in self.rejected:
            output["effort"] = self.settings.reasoning_effort
        return {**body, "output_config": output} if output else body

    async def exchange(self, body: Body) -> Any:
        if body["max_tokens"] > _LARGEST_UNSTREAMED_CAP:
            return await self.guarded(self._streamed(body))
        return await self.post("/v1/messages", body)

    def blamed(self, body: Body, words: str) -> tuple[str, str] | None:
        output = body.get("output_config", {})
        if "effort" in output and "effort" in words:
            return "reasoning_effort", "that setting is not honoured"
        if "format" in output and any(w in words for w in ("output_config", "format", "schema")):
            return "the schema", "none is sent"
        return None

    def reply(self, request: Request | None, answer: Any) -> Reply:
        blocks, usage = answer["content"], answer.get("usage") or {}
        read = int(usage.get("cache_read_input_tokens") or 0)
        written = int(usage.get("cache_creation_input_tokens") or 0)
        fresh, output = int(usage.get("input_tokens") or 0), int(usage.get("output_tokens") or 0)
        return Reply(
            whole("".join(block["text"] for block in blocks if block["type"] == "text")),
            _STOPS.get(answer.get("stop_reason"), StopReason.UNKNOWN),
            Usage(fresh + read + written, output, read, written),
            tuple(
                ToolUse(block["id"], block["name"], json.dumps(block["input"]))
                for block in blocks
                if block["type"] == "tool_use"
            ),
            whole(answer.get("model")) or None,
        )

    async def _streamed(self, body: Body) -> Body:
        async with self.client.messages.stream(**body) as stream:
            events = [event.type async for event in stream if event.type == "message_stop"]
            if not events:
                raise TransientError("the stream ended early")
            return (await stream.get_final_message()).to_dict(warnings=False)


def _messages(request: Request) -> list[Body]:
    wire: list[Body] = []
    messages = normalise(request.messages)
    for message in messages:
        role = "assistant" if message.role == "assistant" else "user"
        if not wire or wire[-1]["role"] != role:
            wire.append({"role": role, "content": []})
        wire[-1]["content"] += _blocks(message)
    if request.shared_prefix and request.messages[-1].role == "user" == messages[-1].role:
        # Counted from the end, since the last message may have been merged with those before it.
        text = messages[-1].content
        cut = len(text) - len(request.messages[-1].content) + request.shared_prefix
        if text[:cut].strip():
            shared, rest = (text[:cut], text[cut:]) if text[cut:].strip() else (text, "")
            marked = {"type": "text", "text": shared, "cache_control": {"type": "ephemeral"}}
            wire[-1]["content"][-1:] = [marked, *_blocks(Message("user", rest))]
    return wire


def _blocks(message: Message) -> list[Body]:
    if message.role == "tool":
        result = {"tool_use_id": message.tool_use_id, "content": message.content}
        return [{"type": "tool_result", **result}]
    text: list[Body] = [{"type": "text", "text": message.content}] if message.content else []
    return text + [
        {"type": "tool_use", "id": use.id, "name": use.name, "input": _object(use.arguments)}
        for use in message.tool_uses
    ]


def _object(arguments: str) -> Body:
    try:
        value = json.loads(arguments)
    except ValueError:
        value = arguments
    return value if isinstance(value, dict) else {"input": value}
