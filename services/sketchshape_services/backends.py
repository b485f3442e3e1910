"""The servers that the service keeps its state in."""

import copy
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self, cast

import grpc
import valkey

from sketchshape.api.errors import DamagedError, InputError, LibraryError, UnavailableError
from sketchshape.api.limits import DEFAULT_LIBRARY
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.generations import live_model
from sketchshape.models.folder import Model
from sketchshape.store.s3 import S3Store
from sketchshape_services.settings import ServiceSettings
from sketchshape_services.telemetry import timed

if TYPE_CHECKING:
    from pymilvus import MilvusClient

PATIENCE_SECONDS = 5
CALLS_AT_ONCE = 16  # to the bucket. More threads than this lose their gain to Python's lock.
# How many times longer than a read these calls to Milvus may take.
SLOW_CALLS = dict.fromkeys(
    ["insert", "upsert", "delete", "create_collection", "drop_collection", "release_collection"], 4
)
SLOW_CALLS |= dict.fromkeys(["flush", "create_index", "load_collection"], 120)
# pymilvus pings every ten seconds, and Milvus Lite hangs up on a client that pings more often than this.
FEW_PINGS = {"grpc.keepalive_time_ms": 300_000, "grpc.keepalive_permit_without_calls": False}

log = logging.getLogger("sketchshape")


class Backends:
    """Clients of the bucket, Valkey and Milvus, as one library sees them. They start as the default library's."""

    def __init__(self, settings: ServiceSettings) -> None:
        if not (settings.s3_url and settings.valkey_url and settings.milvus_url):
            raise InputError("set SKETCHSHAPE_S3_URL, SKETCHSHAPE_VALKEY_URL and SKETCHSHAPE_MILVUS_URL")
        self.settings, self.name, self.id = settings, DEFAULT_LIBRARY, ""
        secrets = settings.s3_access_key.get_secret_value(), settings.s3_secret_key.get_secret_value()
        self.store = S3Store(settings.s3_url, settings.s3_bucket, *secrets, settings.s3_region)
        self.catalog = Catalog(self.store, "the library", at_once=CALLS_AT_ONCE)
        self.valkey = valkey.Valkey.from_url(
            settings.valkey_url.get_secret_value(),
            decode_responses=True,
            socket_timeout=PATIENCE_SECONDS,
            socket_connect_timeout=PATIENCE_SECONDS,
        )
        self.milvus = MilvusServer(
            settings.milvus_url, settings.milvus_token.get_secret_value(), settings.milvus_seconds
        )

    def of(self, name: str, library_id: str) -> Self:
        """Those of a named library, from the default one's. They share its connections."""
        other = copy.copy(self)
        other.name, other.id, other.store = name, library_id, self.store.below(prefix_of(library_id))
        other.catalog = Catalog(other.store, f"the library {name}", at_once=CALLS_AT_ONCE)
        return other

    @property
    def place(self) -> str:
        """What no other library is called, in any bucket."""
        return f"{self.settings.s3_bucket}/{self.id}".removesuffix("/")

    def live_model(self) -> Model:
        if model := live_model(self.catalog):
            return model
        raise UnavailableError("the service is starting; try again later")

    def wait_for_model(self) -> Model:
        """The index writer makes the library, and replicas start in any order."""
        while True:
            try:
                return self.live_model()
            except (UnavailableError, DamagedError) as error:
                log.info("waiting for the library: %s", error)
                time.sleep(1 if isinstance(error, DamagedError) else 0.5)


def prefix_of(library_id: str) -> str:
    """Of a library's keys in the bucket. The default library has no id, and lies at the top."""
    return library_id and f"hosted/{library_id}/"


class MilvusServer:
    """Gives a client whose every call has a deadline, and whose failures are our own errors."""

    def __init__(self, url: str, token: str, seconds: float = 15) -> None:
        self.url, self.token, self.seconds = url, token, seconds
        self._connecting = threading.Lock()

    @cached_property
    def _client(self) -> "MilvusClient":
        from pymilvus import MilvusClient

        logging.getLogger("pymilvus").setLevel(logging.CRITICAL)  # it logs each error that it also raises
        client = MilvusClient(self.url, token=self.token, timeout=PATIENCE_SECONDS, grpc_options=FEW_PINGS)
        return cast("MilvusClient", _WithDeadlines(client, self.seconds))

    @contextmanager
    def connected(self) -> Iterator["MilvusClient"]:
        from pymilvus import MilvusException

        try:
            if not self._connecting.acquire(timeout=self.seconds):
                raise MilvusException(message="an earlier call is still connecting")
            try:
                client = self._client
            finally:
                self._connecting.release()
            with timed("index"):
                yield client
        except (MilvusException, grpc.RpcError) as error:
            if _is_refusal(error):
                raise LibraryError("Milvus refuses the service; check its SKETCHSHAPE_MILVUS_TOKEN") from error
            raise UnavailableError("the vector index is not available; try again later") from error


class _WithDeadlines:
    def __init__(self, client: "MilvusClient", seconds: float) -> None:
        self._client, self._seconds = client, seconds

    def __getattr__(self, name: str) -> Any:
        if name in ("create_schema", "prepare_index_params"):  # which call nobody
            return getattr(self._client, name)
        return partial(getattr(self._client, name), timeout=self._seconds * SLOW_CALLS.get(name, 1))


def _is_refusal(error: BaseException) -> bool:
    causes = (each for each in (error, error.__cause__) if isinstance(each, grpc.RpcError))
    return any(each.code() in (grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.PERMISSION_DENIED) for each in causes)


@contextmanager
def reaching_valkey() -> Iterator[None]:
    try:
        yield
    except valkey.AuthenticationError as error:
        raise LibraryError("Valkey refuses the service; check the password in its SKETCHSHAPE_VALKEY_URL") from error
    except valkey.ValkeyError as error:
        raise UnavailableError("the job queue is not available; try again later") from error
