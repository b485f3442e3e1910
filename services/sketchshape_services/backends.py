"""The servers that the service keeps its state in."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

import grpc
import valkey

from sketchshape.errors import InputError, UnavailableError
from sketchshape.generations import live_model
from sketchshape.index.interface import IndexLayout
from sketchshape.index.milvus import Connect, MilvusIndex
from sketchshape.models.folder import Model
from sketchshape.storage.catalog import Catalog
from sketchshape.storage.s3 import S3Store
from sketchshape_services.settings import ServiceSettings
from sketchshape_services.telemetry import timed

if TYPE_CHECKING:
    from pymilvus import MilvusClient

PATIENCE_SECONDS = 5
# pymilvus pings every ten seconds, and Milvus Lite hangs up on a client that pings more often than this.
FEW_PINGS = {"grpc.keepalive_time_ms": 300_000, "grpc.keepalive_permit_without_calls": False}

log = logging.getLogger("sketchshape")


class Backends:
    """Clients of the bucket, Valkey and Milvus. One bucket is one library."""

    def __init__(self, settings: ServiceSettings) -> None:
        if not (settings.s3_url and settings.valkey_url and settings.milvus_url):
            raise InputError("set SKETCHSHAPE_S3_URL, SKETCHSHAPE_VALKEY_URL and SKETCHSHAPE_MILVUS_URL")
        self.settings = settings
        secrets = settings.s3_access_key.get_secret_value(), settings.s3_secret_key.get_secret_value()
        self.store = S3Store(settings.s3_url, settings.s3_bucket, *secrets, settings.s3_region)
        self.catalog = Catalog(self.store, "the library")
        self.valkey = valkey.Valkey.from_url(
            settings.valkey_url.get_secret_value(),
            decode_responses=True,
            socket_timeout=PATIENCE_SECONDS,
            socket_connect_timeout=PATIENCE_SECONDS,
        )
        self.milvus = MilvusServer(settings.milvus_url, settings.milvus_token.get_secret_value())

    def make_index(
        self, catalog: Catalog, generation: str, layout: IndexLayout, connect: Connect | None = None
    ) -> MilvusIndex:
        library, large = self.settings.s3_bucket, self.settings.milvus_index
        return MilvusIndex(catalog, generation, layout, connect or self.milvus.connected, library, large)

    def live_model(self) -> Model:
        if model := live_model(self.catalog):
            return model
        raise UnavailableError("the service is starting; try again later")

    def wait_for_model(self) -> Model:
        """The index writer makes the library, and replicas start in any order."""
        while True:
            try:
                return self.live_model()
            except UnavailableError:
                time.sleep(0.5)


class MilvusServer:
    def __init__(self, url: str, token: str) -> None:
        self.url, self.token = url, token
        self._connecting = threading.Lock()

    @cached_property
    def _client(self) -> "MilvusClient":
        from pymilvus import MilvusClient

        logging.getLogger("pymilvus").setLevel(logging.CRITICAL)  # it logs each error that it also raises
        return MilvusClient(self.url, token=self.token, timeout=PATIENCE_SECONDS, grpc_options=FEW_PINGS)

    @contextmanager
    def connected(self) -> Iterator["MilvusClient"]:
        from pymilvus import MilvusException

        try:
            with self._connecting:
                client = self._client
            with timed("index"):
                yield client
        except (MilvusException, grpc.RpcError) as error:
            raise UnavailableError("the vector index is not available; try again later") from error


@contextmanager
def reaching_valkey() -> Iterator[None]:
    try:
        yield
    except valkey.ValkeyError as error:
        raise UnavailableError("the job queue is not available; try again later") from error
