"""`sketchshape serve` in a process of its own, as an operator starts it."""

import json
import os
import signal
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

import sketchshape
from sketchshape_services.ports import free_port
from sketchshape_services.stack.folder import DataFolder
from tests.samples import COMMAND, ROOT

KEY = "a key for the tests, with every scope"


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.1)
    return result


@dataclass
class Stack:
    data: Path
    port: int
    metrics_port: int
    http_port: int
    process: subprocess.Popen

    @property
    def address(self):
        return f"127.0.0.1:{self.port}"

    def connect(self, key=KEY, **options):
        return sketchshape.connect(self.address, api_key=key, **options)

    def key(self, name):
        return json.loads((self.data / "keys.json").read_text())[name]["key"]

    def status(self):
        assert self.process.poll() is None, (self.data.parent / "serve.log").read_text()
        return DataFolder(self.data).read_status()

    def processes(self):
        own = psutil.Process(self.process.pid)
        return [own, *own.children(recursive=True)]


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@contextmanager
def running_stack(folder, **settings):
    """It is stopped as by Ctrl-C, which must leave no process behind."""
    subprocess.run([*COMMAND, "warm"], check=True)  # or the stack itself would call the model hub
    port, metrics_port, http_port = free_port(), free_port(), free_port()
    command = [*COMMAND, "serve", "--data", folder / "data", "--config", ROOT / "deploy/serve.yaml"]
    command += ["--grpc-port", str(port), "--metrics-port", str(metrics_port), "--http-port", str(http_port)]
    variables = {f"SKETCHSHAPE_{name.upper()}": str(value) for name, value in (settings | {"api_key": KEY}).items()}
    with (folder / "serve.log").open("w") as log:
        process = subprocess.Popen(command, env=os.environ | variables, stdout=log, stderr=log, start_new_session=True)
    stack = Stack(folder / "data", port, metrics_port, http_port, process)
    try:
        eventually(lambda: stack.status().get("ready"), 600)
        yield stack
    finally:
        if process.poll() is None:
            started = stack.processes()
            os.killpg(process.pid, signal.SIGINT)
            try:
                assert process.wait(120) == 0
                eventually(lambda: not any(map(is_alive, started)), 10)
            finally:
                for left in filter(is_alive, started):
                    left.kill()
