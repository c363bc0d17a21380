"""Fits the weights of `adaptive` on development data, and prints them beside those in use."""

import asyncio

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from ctx_pipeline.llm.gateway import Gateway
from ctx_pipeline.llm.settings import DEFAULT_EMBEDDER, DEFAULT_MODEL, CallPolicy, ModelSettings
from ctx_pipeline.llm.tokens import tokenizer_for
from ctx_pipeline.scripts.generator.grid import Grid, generate_scripts
from ctx_pipeline.scripts.presentation import present
from ctx_pipeline.strategies.context import Ruler
from ctx_pipeline.strategies.retrieval.evidence import EvidenceModel, Weights
from ctx_pipeline_tests.benchmarks.locomo import DEVELOPMENT, conversations

SHARED = {"seed": 100, "scripts": 1, "wording": ["literal", "paraphrased"]}
KINDS = ["single_hop", "multi_hop", "procedural"]
GRIDS = (
    Grid(**SHARED, length=16_000, facts=18, updates=1, distractors=2, probe=KINDS),
    Grid(**SHARED, length=8000, facts=8, updates=6, distractors=3),
)
PENALTY = 0.25


async def examples(embedder):
    """For each probe, every turn's signals, and the positions of the evidence."""
    ruler = Ruler(tokenizer_for(DEFAULT_MODEL, ModelSettings()))
    generated = [script for grid in GRIDS for script in generate_scripts(grid)]
    found = []
    for script in conversations(DEVELOPMENT) + generated:
        shown, model = present(script), EvidenceModel(embedder, ruler)
        for placed in shown.probes:
            if placed.evidence:
                reading = await model.read(placed.question, shown.turns)
                found.append((reading.signals, [piece.turn for piece in placed.evidence]))
    return found


def fit(found):
    """The weights under which a softmax over the turns makes the evidence most likely."""

    def loss(weights):
        total, slope = PENALTY * weights @ weights, 2 * PENALTY * weights
        for signals, evidence in found:
            log_chance = log_softmax(weights @ signals)
            total -= log_chance[evidence].mean()
            slope += signals @ np.exp(log_chance) - signals[:, evidence].mean(axis=1)
        return total, slope

    return minimize(loss, np.zeros(len(Weights._fields)), jac=True, method="L-BFGS-B").x


def show(weights):
    for name, fitted, in_use in zip(Weights._fields, weights, Weights(), strict=True):
        print(f"{name:10} fitted {fitted:5.2f}   in use {in_use:5.2f}")


async def main():
    async with Gateway(CallPolicy(run_id="adaptive-weights")) as gateway:
        show(fit(await examples(gateway.embedder(DEFAULT_EMBEDDER))))


if __name__ == "__main__":
    asyncio.run(main())
