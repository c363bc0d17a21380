"""Dialogues at once, a sustained load and a growing context, on a fixed-latency server."""

import argparse
import asyncio
import gc
import os
import random
import tempfile
import time
from functools import partial
from pathlib import Path

import psutil

from ctx_pipeline.dialogue.config import DialogueConfig
from ctx_pipeline.dialogue.logs import append_turn
from ctx_pipeline.dialogue.runs import run_dialogues
from ctx_pipeline.llm.gateway import Gateway
from ctx_pipeline.llm.settings import CallPolicy
from ctx_pipeline_tests.support.loopback import Loopback

TARGET = 0.9
WORDS = "we plan a small garden near the river and ask how much water it needs each week".split()


def fifty_words(call):
    return " ".join(random.Random(call.prompt).choices(WORDS, k=50))


def dialogues(name, count, turns, embedder, strategy="sliding_window"):
    topics = [
        {"name": f"{name}-{n}", "initial_prompt": f"Discuss {name} {n}."} for n in range(count)
    ]
    return DialogueConfig(
        agents={key: {"name": key, "system_prompt": key} for key in ("agent_a", "agent_b")},
        model={"model_name": "openai/loopback", "concurrency": 32},
        conversation={
            "topics": topics,
            "max_turns": turns,
            "context_window_strategy": {"use": strategy},
        },
        quality={"embedder": embedder},
    )


def resident_mb():
    gc.collect()
    return psutil.Process().memory_info().rss / 2**20


async def measure(gateway, folder, embedder):
    async def turns_per_second(config):
        started = time.perf_counter()
        done = await run_dialogues(config, gateway, folder, on_turn=partial(append_turn, folder))
        assert {dialogue.end_reason for dialogue in done} == {"max_turns"}
        return sum(len(dialogue.rows) for dialogue in done) / (time.perf_counter() - started)

    await turns_per_second(dialogues("warm", 20, 2, embedder))
    alone = await turns_per_second(dialogues("alone", 1, 10, embedder))
    print(f"baseline, 1 dialogue: {alone:.2f} turns/s, {resident_mb():.0f} MB")
    for count in (2, 5, 10, 20):
        rate = await turns_per_second(dialogues(f"group{count}", count, 10, embedder))
        share = f"{rate / alone / count:.1%} of linear (target {TARGET:.0%})"
        print(f"{count} at once: {share}, {resident_mb():.0f} MB")
    for wave in range(1, 5):
        rate = await turns_per_second(dialogues(f"wave{wave}", 20, 10, embedder))
        print(f"sustained, wave {wave} of 20: {rate / alone / 20:.1%}, {resident_mb():.0f} MB")
    rate = await turns_per_second(dialogues("growing", 20, 60, embedder, "full"))
    print(f"growing, 20 of 60 turns under full: {rate / alone / 20:.1%}, {resident_mb():.0f} MB")


async def main(latency_s, embedder):
    server = Loopback(fifty_words, latency_s, keep_calls=False)
    with tempfile.TemporaryDirectory() as folder, server:
        os.environ.update(server.env, CTX_HOME=folder)
        async with Gateway(CallPolicy(run_id="dialogues")) as gateway:
            await measure(gateway, Path(folder), embedder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--latency", type=float, default=0.5)
    parser.add_argument("--embedder", default="none")
    given = parser.parse_args()
    asyncio.run(main(given.latency, given.embedder))
