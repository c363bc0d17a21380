"""Names the file, script and turn that a measure is about."""

from ctx_pipeline.scripts.model import Probe
from ctx_pipeline.scripts.quality.suite import Place
from ctx_pipeline.scripts.readers.draft import Loaded


def at_turn(loaded: Loaded, turn: str | None = None) -> Place:
    """A turn, or without one the whole script."""
    return Place(loaded.file, loaded.script.id, turn)


def at_probe(loaded: Loaded, probe: Probe) -> Place:
    """The probe's own turn where its format gives it one, and else the turn that it follows."""
    turns = loaded.script.turns
    turn = loaded.probe_turns.get(probe.id) or probe.after or (turns[-1].id if turns else None)
    return Place(loaded.file, loaded.script.id, turn, probe.id)


def some(names: list[str], most: int = 8) -> str:
    """A list short enough for one line."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return (", ".join(names[:most]) or "none") + more
