"""Milvus Lite, shared between processes.

It admits one process to a folder. Opening it takes a while, so a process keeps it open between uses
and hands it over when another one asks.
"""

import atexit
import logging
import shutil
import threading
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from filelock import FileLock, Timeout

from sketchshape.errors import BusyError, LibraryError, SketchshapeError
from sketchshape.storage.lite_search import install_shortcut

if TYPE_CHECKING:
    from pymilvus import MilvusClient

T = TypeVar("T")
POLL_SECONDS = 0.1
# pymilvus pings every ten seconds, and Milvus Lite hangs up on a client that pings more often than this.
FEW_PINGS = {"grpc.keepalive_time_ms": 300_000, "grpc.keepalive_permit_without_calls": False}

log = logging.getLogger(__name__)


class SharedMilvusLite:
    def __init__(self, folder: Path, locks: Path, wait: float) -> None:
        self.folder, self.locks, self.wait = folder, locks, wait
        self._in_use = threading.RLock()
        self._open = ExitStack()
        self._client: MilvusClient | None = None

    def run(self, work: Callable[["MilvusClient"], T]) -> T:
        """Call `work` with Milvus to itself. An index that fails is discarded, and `work` called again."""
        with self._in_use:
            try:
                return work(self._connect(discard=False))
            except SketchshapeError:
                raise
            except Exception:  # a damaged file can fail anywhere in Milvus, Arrow or Faiss
                log.info("The index in %s cannot be read; building it again", self.folder)
                self.close()
            try:
                return work(self._connect(discard=True))
            except SketchshapeError:
                raise
            except Exception as error:
                self.close()
                raise LibraryError(f"the index in {self.folder} cannot be built: {error}") from error

    def close(self) -> None:
        with self._in_use:
            self._client = None
            self._open.close()

    def _connect(self, discard: bool) -> "MilvusClient":
        if self._client is not None:
            return self._client
        from milvus_lite.adapter.grpc.server import start_server_in_thread
        from pymilvus import MilvusClient

        install_shortcut()
        for name in ("milvus_lite", "pymilvus"):  # they log a traceback for each error that they raise
            logging.getLogger(name).setLevel(logging.CRITICAL)
        with ExitStack() as stack:
            try:
                with FileLock(self.locks / "index-wanted", timeout=self.wait):
                    stack.enter_context(FileLock(self.locks / "index", timeout=self.wait, thread_local=False))
            except Timeout:
                raise BusyError(f"another process is using {self.folder}; try again when it is done") from None
            if discard:
                shutil.rmtree(self.folder, ignore_errors=True)
            server, database, port = start_server_in_thread(str(self.folder), host="127.0.0.1")
            stack.callback(database.close)
            stack.callback(lambda: server.stop(grace=2).wait())
            client = MilvusClient(f"http://127.0.0.1:{port}", grpc_options=FEW_PINGS)
            stack.callback(client.close)
            closed = threading.Event()
            stack.callback(closed.set)
            stack.callback(atexit.unregister, atexit.register(self.close))
            threading.Thread(target=self._hand_over_when_wanted, args=[closed], daemon=True).start()
            self._client, self._open = client, stack.pop_all()
        return client

    def _hand_over_when_wanted(self, closed: threading.Event) -> None:
        while not closed.wait(POLL_SECONDS):
            if not self.folder.exists():
                return self.close()
            try:
                with FileLock(self.locks / "index-wanted", blocking=False):
                    pass
            except Timeout:
                return self.close()
        return None
