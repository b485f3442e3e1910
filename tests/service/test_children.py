import os
import subprocess
import sys

import psutil
import pytest

from sketchshape_services.stack.children import Child
from tests.stack import eventually

PARENT = """
import pathlib, sys, time
from sketchshape_services.stack.children import Child
print(Child("sleeper", ["sleep", "600"], {}, 0, pathlib.Path(sys.argv[1])).process.pid, flush=True)
time.sleep(600)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux ties a process to its parent")
def test_a_child_dies_with_its_parent(tmp_path):
    with subprocess.Popen([sys.executable, "-c", PARENT, tmp_path], stdout=subprocess.PIPE) as parent:
        try:
            child = psutil.Process(int(parent.stdout.readline()))
            eventually(lambda: child.cmdline() == ["sleep", "600"])
        finally:
            parent.kill()
    eventually(lambda: has_ended(child))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_starting_a_child_runs_no_fork_handlers(tmp_path):
    forks = []
    os.register_at_fork(before=lambda: forks.append("fork"))
    child = Child("greeter", ["echo", "hello"], {}, 0, tmp_path)
    assert (child.process.wait(), child.log.read_text(), forks) == (0, "hello\n", [])
