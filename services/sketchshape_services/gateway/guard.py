"""What surrounds every call: its id, its key, the limit on load, and how it ends in metrics and logs."""

import logging
import re
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import grpc

from sketchshape.errors import BusyError, SketchshapeError
from sketchshape.remote.failures import KINDS, explain, to_status
from sketchshape_services.gateway.keys import Keyring, Scope
from sketchshape_services.telemetry import CALLS, tracing

SCOPES: dict[str, tuple[Scope, ...]] = {
    **dict.fromkeys(["Search", "StreamSearch", "RenderView", "FindDuplicates"], ("search",)),
    **dict.fromkeys(["GetLibrary", "GetEntry", "ListEntries", "ListLabels"], ("search", "write")),
    **dict.fromkeys(["Download", "Export"], ("download",)),
    **dict.fromkeys(["Upload", "UpdateEntry", "DeleteEntry", "RestoreEntry", "Reindex"], ("write",)),
    **dict.fromkeys(["GetJob", "ListDeadLetters", "ReplayJob"], ("write",)),
}

log = logging.getLogger("sketchshape.calls")


class Guard(grpc.ServerInterceptor):
    def __init__(self, service: str, keyring: Keyring | None, most_calls: int) -> None:
        """Without a keyring, every caller may do anything."""
        self.prefix, self.keyring = f"/{service}/", keyring
        # Apart, so that clients that upload or wait for jobs can never take all of a search's threads.
        writes = max(1, most_calls // 2)
        self.writing, self.reading = threading.Semaphore(writes), threading.Semaphore(max(1, most_calls - writes))
        for method in SCOPES:  # a rate needs a sample from before the first call
            CALLS.labels(method, "OK")

    def intercept_service(self, continuation: Callable[[Any], Any], details: Any) -> Any:
        handler = continuation(details)
        if handler is None or not details.method.startswith(self.prefix):
            return handler  # health and reflection need no key
        method = details.method.removeprefix(self.prefix)
        kind = "_".join("stream" if x else "unary" for x in (handler.request_streaming, handler.response_streaming))
        behaviour = getattr(handler, kind)

        def one(request: Any, context: grpc.ServicerContext) -> Any:
            with self._guarding(method, context):
                return behaviour(request, context)

        def many(request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
            with self._guarding(method, context):
                yield from behaviour(request, context)

        return handler._replace(**{kind: many if handler.response_streaming else one})

    @contextmanager
    def _guarding(self, method: str, context: grpc.ServicerContext) -> Iterator[None]:
        metadata = {name: value for name, value in context.invocation_metadata() if isinstance(value, str)}
        given = metadata.get("x-request-id", "")
        request_id = given if re.fullmatch(r"[\w.:-]{1,64}", given, re.ASCII) else uuid.uuid4().hex
        trailer = (("x-request-id", request_id),)
        context.set_trailing_metadata(trailer)
        places = self.writing if SCOPES[method] == ("write",) else self.reading
        start, key, code = time.perf_counter(), None, grpc.StatusCode.CANCELLED
        with tracing(request_id):
            try:
                if self.keyring:
                    key = self.keyring.authorise(metadata.get("authorization", ""), SCOPES[method]).name
                if not places.acquire(blocking=False):
                    raise BusyError("the server has too many calls at once; try again later")
                try:
                    yield
                finally:
                    places.release()
                code = grpc.StatusCode.OK
            except grpc.RpcError:
                raise  # the caller has gone
            except Exception as error:
                reason, message = explain(error, request_id)
                code, status = KINDS[reason][1], to_status(reason, message)
                if not isinstance(error, SketchshapeError) or code == grpc.StatusCode.UNAVAILABLE:
                    log.exception("%s failed", method)
                context.set_trailing_metadata((*status.trailing_metadata, *trailer))
                context.abort(code, message)
            finally:
                CALLS.labels(method, code.name).inc()
                milliseconds = round(1000 * (time.perf_counter() - start), 1)
                log.info(method, extra={"fields": {"code": code.name, "key": key, "milliseconds": milliseconds}})
