"""A request's cache key, and a reply as it is stored. No text of a request is ever stored."""

import hashlib
import json

from ctx_pipeline.llm.protocol import Reply, Request, StopReason, ToolUse, Usage


def reply_key(identity: str, epoch: str, request: Request) -> str:
    """Digests all that shapes a reply."""
    outline = (
        identity,
        epoch,
        request.repetition,
        request.max_tokens,
        request.schema,
        [(tool.name, tool.description, tool.parameters) for tool in request.tools],
        [
            (m.role, m.tool_use_id, [(use.id, use.name, use.arguments) for use in m.tool_uses])
            for m in request.messages
        ],
    )
    return digest(json.dumps(outline), request.system, *(m.content for m in request.messages))


def digest(*texts: str) -> str:
    """Digests texts as they are. Escaping a long history as JSON costs more than hashing it."""
    total = hashlib.sha256()
    for text in texts:
        total.update(b"%d:" % len(text))
        total.update(text.encode(errors="surrogatepass"))
    return total.hexdigest()[:32]


def pack(reply: Reply) -> bytes:
    """The stored form."""
    usage = reply.usage
    fields = (
        reply.text,
        reply.stop,
        (
            usage.input_tokens,
            usage.output_tokens,
            usage.cache_read_tokens,
            usage.cache_write_tokens,
        ),
        [(use.id, use.name, use.arguments) for use in reply.tool_uses],
        reply.model_version,
        reply.latency_s,
        reply.cost_usd,
    )
    return json.dumps(fields).encode()


def unpack(stored: bytes) -> Reply:
    """The reply with its original usage, cost and latency."""
    text, stop, usage, uses, version, latency_s, cost_usd = json.loads(stored)
    tool_uses = tuple(ToolUse(*use) for use in uses)
    return Reply(
        text, StopReason(stop), Usage(*usage), tool_uses, version, latency_s, cost_usd, cached=True
    )
