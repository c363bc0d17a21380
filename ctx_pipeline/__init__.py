"""A benchmark of the ways in which LLM agents manage their context."""

import os

# Conversations are private, and these libraries report usage unless told otherwise before import.
os.environ.setdefault("ANONYMIZED_TELEMETRY", "False")
os.environ.setdefault("DAGSTER_DISABLE_TELEMETRY", "1")
os.environ.setdefault("GX_ANALYTICS_ENABLED", "false")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("MEM0_TELEMETRY", "False")
