"""However `make cluster` is stopped, its services end with it."""

import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import cluster

LAUNCHER = """
import os, signal, sys
from pathlib import Path

from cluster.services import running
from cluster.start import until_stopped

signal.signal(signal.SIGHUP, signal.SIG_DFL)
with until_stopped(), running(["sleep", 60], Path(sys.argv[1])) as service:
    try:
        print(service.pid, flush=True)
        service.wait()
    finally:
        os.kill(os.getpid(), signal.SIGINT)
        print("a second signal was ignored")
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_services(tmp_path, number):
    command = [sys.executable, "-c", LAUNCHER, tmp_path / "log"]
    root = Path(cluster.__file__).parents[1]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True) as launcher:
        service = psutil.Process(int(launcher.stdout.readline()))
        launcher.send_signal(number)
        assert launcher.stdout.read() == "a second signal was ignored\n"
    assert launcher.returncode == 0
    assert not service.is_running()
