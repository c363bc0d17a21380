"""Sets the garbage collector for a process that is ours: a command, or a run under Dagster."""

import atexit
import gc


def collect_seldom() -> None:
    """Imports make very many objects that stay, which by default are scanned over and over.

    With the last scan at exit, that costs a short command a fifth of its time.
    """
    gc.set_threshold(25_000)
    atexit.register(gc.freeze)
