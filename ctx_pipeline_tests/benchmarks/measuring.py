"""Runs a command and measures it."""

import os
import subprocess
import time
from typing import NamedTuple


class Measured(NamedTuple):
    seconds: float
    cpu_s: float
    peak_mb: float


def measure(command, folder, **variables):
    """The command runs in `folder`, which also holds its state."""
    environment = os.environ | variables | {"CTX_HOME": str(folder / ".ctx")}
    started = time.perf_counter()
    with (folder / "output.log").open("w") as log:
        process = subprocess.Popen(
            [*map(str, command)], cwd=folder, env=environment, stdout=log, stderr=log
        )
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert not process.returncode, (folder / "output.log").read_text()[-3000:]
    cpu_s = usage.ru_utime + usage.ru_stime
    return Measured(time.perf_counter() - started, cpu_s, usage.ru_maxrss / 1024)
