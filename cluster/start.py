"""`make cluster`: the services, two workers and the UI, until Ctrl-C. Arguments go to the UI."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from cluster.services import ServiceError, running, shared_services, worker

_WORKERS = ("one", "two")


@contextmanager
def until_stopped() -> Iterator[None]:
    """Ctrl-C, `kill` and a closed terminal all unwind the block; no later signal cuts that short.

    The services have process groups of their own, so nothing else would end them.
    """
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As under `nohup`.
        numbers.append(signal.SIGHUP)

    def stop(*_: object) -> None:
        for number in numbers:
            signal.signal(number, lambda *_: None)
        raise KeyboardInterrupt

    for number in numbers:
        signal.signal(number, stop)
    with suppress(KeyboardInterrupt):
        yield


def main() -> None:
    folder = Path(".cluster").absolute()
    with ExitStack() as stack:
        variables = stack.enter_context(shared_services(folder))
        for name in _WORKERS:
            stack.enter_context(worker(name, Path(), folder / name, variables))
        exports = "".join(f"export {name}={value}\n" for name, value in variables.items())
        (folder / "env").write_text(exports)
        command = [sys.executable, "-m", "ctx_pipeline", "ui", *sys.argv[1:]]
        ui = stack.enter_context(running(command, folder / "ui.log", env=os.environ | variables))
        print(f"The cluster is up, and the UI is starting. Logs, and a shell's variables: {folder}")
        if ui.wait():
            raise ServiceError(f"the UI ended; {folder / 'ui.log'} says why")


if __name__ == "__main__":
    try:
        with until_stopped():
            main()
    except ServiceError as error:
        sys.exit(f"Error: {error}")
