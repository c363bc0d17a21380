"""What a call costs. An unknown price is None, never 0."""

import functools
from datetime import UTC, datetime
from typing import Any

from ctx_pipeline.llm.protocol import Usage
from ctx_pipeline.llm.providers import make_provider
from ctx_pipeline.llm.settings import ModelSettings

BATCH_DISCOUNT = 0.5
_KINDS = ("input", "output", "cache_read", "cache_write")


def cost_usd(name: str, settings: ModelSettings, usage: Usage) -> float | None:
    """At the price that the user stated, else at the listed one. A local model is free."""
    if settings.price is not None:
        rates = [getattr(settings.price, kind) for kind in _KINDS]
    else:
        provider = make_provider(name, settings)
        if provider.local:
            return 0.0
        listed = _listed(name.partition("/")[0], provider.endpoint, provider.model)
        rates = [_rate(getattr(listed, f"{k}_mtok", None), usage.input_tokens) for k in _KINDS]
    fresh, output, read, write = rates
    if fresh is None or output is None:
        return None
    uncached = max(0, usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens)
    return (
        uncached * fresh
        + usage.output_tokens * output
        + usage.cache_read_tokens * (fresh if read is None else read)
        + usage.cache_write_tokens * (fresh if write is None else write)
    ) / 1e6


@functools.cache
def _listed(provider: str, endpoint: str, model: str) -> Any:
    """The model's rates, looked up once: `calc_price` takes a millisecond a call."""
    from genai_prices.data_snapshot import get_snapshot

    # A known host has its own list. Any other is taken for a proxy of the named provider.
    for provider_id, url in ((None, endpoint), (provider, None)):
        try:
            _, found = get_snapshot().find_provider_model(model, None, provider_id, url)
        except LookupError:
            continue
        return found.get_prices(datetime.now(UTC))
    return None


def _rate(price: Any, input_tokens: int) -> float | None:
    if hasattr(price, "tiers"):
        passed = [tier.price for tier in price.tiers if input_tokens > tier.start]
        price = passed[-1] if passed else price.base
    return None if price is None else float(price)
