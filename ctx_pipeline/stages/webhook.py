"""Tells a webhook of a night that did not pass."""

import json
import os
import urllib.request
from http.client import HTTPException

from ctx_pipeline.benchmark.config import Nightly
from ctx_pipeline.stages.nights import Night

_TIMEOUT_S = 10


def notify(night: Night, settings: Nightly | None) -> str | None:
    """Returns what went wrong, if anything did. The URL is a secret, so it is never named."""
    if night.passed or not settings or not settings.webhook_env:
        return None
    url = os.environ.get(settings.webhook_env, "")
    if not url.startswith(("http://", "https://")):
        return f"The webhook was not called: {settings.webhook_env} holds no http(s) URL."
    body = {
        "night": night.night.isoformat(),
        "outcome": night.outcome,
        "text": f"ctx-pipeline, night of {night.night}: {night.outcome}.\n{night.summary}",
    }
    try:
        request = urllib.request.Request(
            url, json.dumps(body).encode(), {"Content-Type": "application/json"}
        )
        urllib.request.urlopen(request, timeout=_TIMEOUT_S).close()
    except (OSError, ValueError, HTTPException) as error:
        cause = getattr(error, "code", type(error).__name__)
        return f"The webhook in {settings.webhook_env} could not be called ({cause})."
    return None
