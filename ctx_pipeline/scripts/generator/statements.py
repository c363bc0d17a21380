"""Words a statement or a question about a subject. Facts and filler both come from here."""

from dataclasses import dataclass
from random import Random

from ctx_pipeline.scripts.generator.cell import Wording
from ctx_pipeline.scripts.generator.grammar import Attribute, Noun, expand, grammar
from ctx_pipeline.scripts.generator.values import Values


@dataclass(frozen=True, slots=True)
class Subject:
    """A noun with one of its kind's qualifiers, as in "spare ladder"."""

    noun: Noun
    qualifier: int = 0

    @classmethod
    def person(cls, name: str, topic: int | None = None) -> "Subject":
        return cls(Noun("person", name, name, name, topic))

    def named(self, wording: Wording | None = None) -> str:
        """As a statement names it, or else as a question of that wording does."""
        noun: str = getattr(self.noun, wording or "stated")
        if self.noun.kind == "person":
            return noun
        qualifier = self.qualified(wording)
        return f"{noun} {qualifier}" if self.noun.kind == "task" else f"{qualifier} {noun}"

    def qualified(self, wording: Wording | None = None) -> str:
        return grammar().qualifiers[self.noun.kind][self.qualifier][wording == "paraphrased"]


@dataclass(frozen=True, slots=True)
class Statement:
    """A sentence to plant, and the topic in which it is at home, if it has one."""

    text: str
    topic: int | None


def state(
    rng: Random,
    values: Values,
    subject: Subject,
    attribute: Attribute,
    value: str,
    *,
    update: bool = False,
) -> Statement:
    slots = {"subject": subject.named(), "value": value}
    if subject.noun.kind == "task":
        slots |= {"occasion": subject.noun.occasion, "place": subject.qualified()}
    templates = attribute.updates if update else attribute.statements
    return Statement(expand(rng, templates, slots, values.draw), subject.noun.topic)


def ask(rng: Random, values: Values, named: str, attribute: Attribute, wording: Wording) -> str:
    return expand(rng, getattr(attribute, wording), {"subject": named}, values.draw)
