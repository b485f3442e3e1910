"""`sketchshape serve` in a process of its own, as an operator starts it."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

import sketchshape
from sketchshape.models.folder import find_model
from sketchshape.remote.connection import Connection
from sketchshape.v1 import library_pb2 as pb
from sketchshape_services.ports import free_port
from sketchshape_services.stack.folder import DataFolder
from tests.commands import COMMAND
from tests.samples import ROOT, empty

KEY = "a key for the tests, with every scope"


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.1)
    return result


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def family(process):
    own = psutil.Process(process.pid)
    return [own, *own.children(recursive=True)]


def named(processes, title):
    found = []
    for process in processes:
        with suppress(psutil.Error):
            found += [process] * any(word.endswith(title) for word in " ".join(process.cmdline()[:1]).split())
    return found


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    eventually(lambda: not any(map(is_alive, processes)))


class Stack:
    def __init__(self, folder, wrapper, settings):
        """`wrapper` is a command that runs the rest of its arguments."""
        self.folder, self.data = folder, folder / "data"
        self.port, self.metrics_port, self.http_port = free_port(), free_port(), free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.command = [*wrapper, *COMMAND, "serve", "--data", self.data, "--config", ROOT / "deploy/serve.yaml"]
        ports = {"grpc_port": self.port, "metrics_port": self.metrics_port, "http_port": self.http_port}
        chosen = settings | ports | {"api_key": KEY}
        self.variables = os.environ | {f"SKETCHSHAPE_{name.upper()}": str(value) for name, value in chosen.items()}

    def start(self):
        (self.data / "status.json").unlink(missing_ok=True)
        with (self.folder / "serve.log").open("a") as log:
            self.process = subprocess.Popen(
                self.command, env=self.variables, stdout=log, stderr=log, start_new_session=True
            )
        eventually(lambda: self.status().get("ready"), 600)

    def stop(self):
        """As by Ctrl-C, which must leave no process behind."""
        if self.process.poll() is None:
            started = self.processes()
            os.killpg(self.process.pid, signal.SIGINT)
            try:
                assert self.process.wait(120) == 0
                eventually(lambda: not any(map(is_alive, started)), 10)
            finally:
                kill(started)

    def connect(self, key=KEY, **options):
        return sketchshape.connect(self.address, api_key=key, **options)

    def emptied(self, model):
        """Its library, with no entries and that model."""
        library = empty(self.connect())
        live = Connection(self.address, KEY, 30).call("GetLibrary", pb.GetLibraryRequest()).model_fingerprint
        if live != find_model(model).fingerprint:
            library.reindex(model)
        return library

    def key(self, name):
        return json.loads((self.data / "keys.json").read_text())[name]["key"]

    def status(self):
        assert self.process.poll() is None, (self.folder / "serve.log").read_text()
        with suppress(OSError):  # it is entering its wrapper's namespace
            return DataFolder(self.as_it_sees(self.data)).read_status()
        return {}

    def as_it_sees(self, path):
        """On Linux, a wrapper may have given the stack mounts of its own."""
        return Path(f"/proc/{self.process.pid}/root{path}") if sys.platform == "linux" else path

    def processes(self):
        return family(self.process)

    def replicas(self, deployment):
        return named(self.processes(), f":{deployment}")

    def environment(self):
        """That of its Ray node, which leads to its stores and holds its cluster's token."""
        return named(self.processes(), "raylet")[0].environ()

    def stores(self):
        """The settings that lead to them."""
        variables = self.environment()
        names = ("s3_url", "s3_access_key", "s3_secret_key", "valkey_url", "milvus_url")
        return {name: variables[f"SKETCHSHAPE_{name.upper()}"] for name in names}


@contextmanager
def running_stack(folder, wrapper=(), **settings):
    stack = Stack(folder, wrapper, settings)
    try:
        stack.start()
        yield stack
    finally:
        stack.stop()
