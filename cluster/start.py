"""`make cluster`: the services, two workers and the UI, until Ctrl-C. Arguments go to the UI."""

import os
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

from cluster.services import ServiceError, running, shared_services, worker

_WORKERS = ("one", "two")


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
        with suppress(KeyboardInterrupt):
            main()
    except ServiceError as error:
        sys.exit(f"Error: {error}")
