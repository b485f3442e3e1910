"""`sketchshape serve` in a process of its own, as an operator starts it."""

import json
import os
import signal
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.request import Request, urlopen

import psutil

import sketchshape
from sketchshape.models.folder import find_model
from sketchshape.remote.connection import Connection
from sketchshape.v1 import library_pb2 as pb
from sketchshape_services.backends import Backends
from sketchshape_services.hosting.registry import Registry
from sketchshape_services.ports import free_port
from sketchshape_services.settings import ServiceSettings
from sketchshape_services.stack.folder import DataFolder
from sketchshape_services.stack.programs import find_program
from tests.commands import COMMAND, run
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


def grpcurl(*arguments):
    command = [find_program("grpcurl", "grpcurl", sketchshape.Runtime().cache), "-plaintext", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def scrape(port, key=""):
    with urlopen(Request(f"http://127.0.0.1:{port}/metrics", headers={"authorization": f"Bearer {key}"})) as page:
        return page.read().decode()


@dataclass(frozen=True)
class Team:
    """One library of a stack, with a key to it. Another process can be given these fields."""

    name: str
    address: str
    key: str
    stores: dict

    def connect(self, **options):
        return sketchshape.connect(self.address, api_key=self.key, **options)

    def emptied(self, model):
        """With no entries, and that model."""
        library = empty(self.connect())
        live = Connection(self.address, self.key, 30).call("GetLibrary", pb.GetLibraryRequest()).model_fingerprint
        if live != find_model(model).fingerprint:
            library.reindex(model)
        return library

    def store(self):
        registry = Registry(Backends(ServiceSettings(**self.stores)))
        return registry.backends_of(registry.find(self.name)).store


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

    def default(self):
        return Team("default", self.address, KEY, self.stores())

    @contextmanager
    def team(self):
        """A new library, with a key of the same name that has every scope in it alone."""
        name, file = f"team-{uuid.uuid4().hex[:8]}", ("--file", self.data / "keys.json")
        scopes = [
            word for scope in ("search", "download", "write", "manage") for word in ("--scope", f"{name}:{scope}")
        ]
        key = run("keys", "add", name, *scopes, *file).stdout.strip()
        with sketchshape.server(self.address, api_key=key, timeout=120) as server:
            server.create(name)
            try:
                yield Team(name, f"{self.address}/{name}", key, self.stores())
            finally:
                server.delete(name, undoable=False)
                run("keys", "revoke", name, *file)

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
