"""The columns of a probe's row in the answers table."""

from typing import Any

from ctx_pipeline.llm.protocol import Reply, StopReason
from ctx_pipeline.replay.evidence import retention
from ctx_pipeline.replay.history import History
from ctx_pipeline.scripts.presentation import Evidence, PlacedProbe
from ctx_pipeline.scripts.words import overlap
from ctx_pipeline.strategies.context import Context
from ctx_pipeline.tables import Status

Row = dict[str, Any]


def whereabouts(placed: PlacedProbe, evidence: list[Evidence], history: History) -> Row:
    """Where the evidence lies, as the probe is asked."""
    if not evidence:
        return {"history_tokens": history.tokens}
    oldest = min(piece.turn for piece in evidence)
    before = history.tokens_before(oldest)
    others = history.tokens - history.tokens_before(oldest + 1) + before
    quoted = (q for e in evidence for q in e.quotes or (history.turns[e.turn].text,))
    return {
        "history_tokens": history.tokens,
        "distance": len(history.turns) - oldest,
        "distance_tokens": history.tokens - before,
        "position": before / others if others else 0.0,
        "overlap": overlap(placed.probe.question, " ".join(quoted)),
    }


def delivered(
    context: Context, placed: PlacedProbe, evidence: list[Evidence], history: History
) -> Row:
    """What the context held, by the harness's own count."""
    held = retention(context, evidence, placed.probe.gold, history.turns)
    return {
        "context_tokens": history.size(context),
        "evidence_retained": held.retained,
        "evidence_approximate": held.approximate,
        "clipped": history.clips_tool_output(context),
    }


def answered(reply: Reply, recall_s: float) -> Row:
    """The answer, or the status that keeps it from being scored as a wrong one."""
    text = reply.text.strip()
    if reply.stop is StopReason.OVERFLOW:
        status, reason = Status.OVERFLOW, "the reply ran into the model's window"
    elif reply.stop in (StopReason.FILTERED, StopReason.REFUSAL):
        status, reason = Status.FILTERED, "the provider withheld the reply"
    elif not text and reply.stop is StopReason.LENGTH:
        status, reason = Status.EMPTY, "the output cap left no text; set reasoning_tokens"
    else:
        status, reason = Status.ANSWERED, None
    return {
        "answer": text,
        "status": status,
        "reason": reason,
        "stop_reason": reply.stop,
        "input_tokens": reply.usage.input_tokens,
        "output_tokens": reply.usage.output_tokens,
        "latency_s": None if reply.latency_s is None else reply.latency_s + recall_s,
        "model_version": reply.model_version,
    }
