"""Puts one script together from its needles, its layout and its chatter."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from ctx_pipeline.scripts.generator.cell import Cell
from ctx_pipeline.scripts.generator.chatter import Chatter, Scene
from ctx_pipeline.scripts.generator.grammar import grammar, pick, seeded, shuffled
from ctx_pipeline.scripts.generator.layout import Layout, lay_out
from ctx_pipeline.scripts.generator.needles import choose_targets, word_needle
from ctx_pipeline.scripts.generator.values import Values
from ctx_pipeline.scripts.model import Fact, Probe, ScriptTurn

_CHARACTERS_PER_TOKEN = 4.2
_LABEL_CHARACTERS = len("User: \nAssistant: \n")
_EPISODE_LENGTHS = range(2, 7)


def assemble(cell: Cell, seed: str) -> tuple[tuple[ScriptTurn, ...], tuple[Probe, ...]]:
    """The turns and probes of the one script that a cell and a seed define."""
    values = Values()
    targets = choose_targets(cell, seed, values)
    asked = {(target.subject.noun, target.attribute.name) for target in targets}
    needles = [
        word_needle(target, cell, f"{seed}/{number}", values, asked)
        for number, target in enumerate(targets)
    ]
    chatter = Chatter(seed, values, {target.subject for target in targets}, asked)
    scenes, exchanges = _background(chatter, cell.length, seed)
    layout = lay_out(needles, cell, len(scenes), seed)
    for slot, scene in enumerate(_around_statements(scenes, layout)):
        planted = layout.planted.get(slot)
        if planted or scene != scenes[slot]:
            exchanges[slot] = chatter.exchange(slot, scene, planted.text if planted else None)
    contents = [content for exchange in exchanges for content in exchange]
    if cell.filler == "shuffled":
        _shuffle(contents, layout, seed)

    facts: dict[int, tuple[Fact, ...]] = {}
    probes = []
    for number, needle in enumerate(needles):
        slots = layout.hops[number] if needle.gold else []
        ids = [f"F{number + 1}{suffix}" for suffix in ("", "b")[: len(slots)]]
        for slot, fact_id in zip(slots, ids, strict=True):
            facts[2 * slot] = (Fact(id=fact_id, text=layout.planted[slot].text),)
        probes.append(
            Probe(
                id=f"P{number + 1}",
                question=needle.question,
                gold=needle.gold,
                after=str(layout.asked_after[number] + 1),
                facts=tuple(ids),
                abstain=not needle.gold,
                category=needle.kind,
            )
        )
    turns = tuple(
        ScriptTurn(
            id=str(at + 1),
            role="assistant" if at % 2 else "user",
            content=content,
            facts=facts.get(at, ()),
        )
        for at, content in enumerate(contents)
    )
    return turns, tuple(probes)


def _background(
    chatter: Chatter, length: int, seed: str
) -> tuple[list[Scene], list[tuple[str, str]]]:
    """Idle exchanges, as many as come nearest to the length."""
    scenes: list[Scene] = []
    exchanges = []
    room = length * _CHARACTERS_PER_TOKEN
    for slot, scene in enumerate(_scenes(seed)):
        exchange = chatter.exchange(slot, scene)
        size = sum(map(len, exchange)) + _LABEL_CHARACTERS
        if size > 2 * room:
            break
        room -= size
        scenes.append(scene)
        exchanges.append(exchange)
    return scenes, exchanges


def _scenes(seed: str) -> Iterator[Scene]:
    rng = seeded(seed, "scenes")
    episodes = itertools.count()
    while True:
        for topic in shuffled(rng, range(len(grammar().topics))):
            episode = next(episodes)
            yield from (Scene(episode, topic, step) for step in range(pick(rng, _EPISODE_LENGTHS)))


def _around_statements(scenes: list[Scene], layout: Layout) -> Iterator[Scene]:
    """Turns each episode to the topic of what is planted in it, so that no fact is off topic."""
    for _, group in itertools.groupby(enumerate(scenes), key=lambda pair: pair[1].episode):
        episode = dict(group)
        homes = {
            slot: planted.topic
            for slot in episode
            if (planted := layout.planted.get(slot)) and planted.topic is not None
        }
        previous = None
        for slot, scene in episode.items():
            nearest = min(homes, key=lambda home: abs(home - slot), default=None)
            topic = scene.topic if nearest is None else homes[nearest]
            step = previous.step + 1 if previous and previous.topic == topic else 0
            previous = replace(scene, topic=topic, step=step)
            yield previous


def _shuffle(contents: list[str], layout: Layout, seed: str) -> None:
    """Reorders each role's turns, except those with a planted statement."""
    rng = seeded(seed, "shuffle")
    users = [at for at in range(0, len(contents), 2) if at // 2 not in layout.planted]
    for places in (users, list(range(1, len(contents), 2))):
        for at, content in zip(places, shuffled(rng, [contents[at] for at in places]), strict=True):
            contents[at] = content
