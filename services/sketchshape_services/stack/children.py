"""Child processes that are started again when they die, and never outlive their parent."""

import logging
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from sketchshape.api.errors import SketchshapeError
from sketchshape_services.stack import tether

START_SECONDS, STOP_SECONDS = 60, 10

log = logging.getLogger("sketchshape")


class Child:
    def __init__(self, name: str, command: Sequence[str], variables: Mapping[str, str], port: int, logs: Path) -> None:
        self.name, self.command, self.port, self.log = name, command, port, logs / f"{name}.log"
        self.variables = os.environ | variables
        self.process = self._start()

    def wait_until_listening(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return
            time.sleep(0.1)
        raise SketchshapeError(f"{self.name} did not start; see {self.log}")

    def revive(self) -> None:
        if (status := self.process.poll()) is not None:
            log.warning("%s ended with status %d; starting it again (see %s)", self.name, status, self.log)
            self.process = self._start()

    def stop(self) -> None:
        self.process.send_signal(signal.SIGINT)
        try:
            self.process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()

    def _start(self) -> subprocess.Popen[bytes]:
        with self.log.open("ab") as output:
            # In a session of its own, so that Ctrl-C reaches it only after those that need it have stopped.
            return subprocess.Popen(
                [sys.executable, "-IS", tether.__file__, str(os.getpid()), *self.command],
                env=self.variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
