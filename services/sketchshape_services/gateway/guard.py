"""What surrounds every call: its id, its key, the limit on load, and how it ends in metrics and logs."""

import logging
import re
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any

import grpc

from sketchshape.api.errors import BusyError, InputError, SketchshapeError
from sketchshape.api.limits import DEFAULT_LIBRARY
from sketchshape.remote.connection import LIBRARY_HEADER
from sketchshape.remote.failures import KINDS, explain, to_status
from sketchshape.v1 import library_pb2 as pb
from sketchshape_services.gateway.keys import ANYONE, Caller, Keyring, Scope
from sketchshape_services.gateway.latest import newest_only
from sketchshape_services.gateway.load import CallLimit, Watchdog
from sketchshape_services.telemetry import CALLS, tracing

SCOPES: dict[str, tuple[Scope, ...]] = {
    **dict.fromkeys(["Search", "StreamSearch", "RenderView", "FindDuplicates"], ("search",)),
    **dict.fromkeys(["GetLibrary", "GetEntry", "ListEntries", "ListLabels", "VerifyEntries"], ("search", "write")),
    **dict.fromkeys(["ReadDrawing", "GetPairDrawing"], ("search", "write")),
    **dict.fromkeys(["Download", "Export"], ("download",)),
    **dict.fromkeys(["Upload", "UpdateEntry", "DeleteEntry", "RestoreEntry", "Reindex", "Check"], ("write",)),
    **dict.fromkeys(["GetJob", "ListDeadLetters", "ReplayJob", "ListHistory"], ("write",)),
    **dict.fromkeys(["CreateLibrary", "DeleteLibrary", "RestoreLibrary"], ("manage",)),
    "ListLibraries": (),
}
TRANSFERS = ("Upload", "Reindex", "Download", "Export")  # they hold files in memory, at their clients' pace
OPEN_CALLS = 8  # for each that may be at work
IDLE_STREAM, STREAM_WAIT_SECONDS = 10, 30  # the first is how many times longer than a stall a drawer may pause

NOBODY = Caller("", frozenset(), "")
CALLER = ContextVar("caller", default=NOBODY)  # of the call that this thread answers

log = logging.getLogger("sketchshape.calls")


class Guard(grpc.ServerInterceptor):
    """Every call is taken as a stream of requests, so that none is waited for before its key is known, or for ever."""

    def __init__(self, service: str, keyring: Keyring | None, most_calls: int, stall_seconds: float) -> None:
        """Without a keyring, every caller may do anything."""
        self.prefix, self.keyring, self.stall_seconds = f"/{service}/", keyring, stall_seconds
        self.open, self.watchdog = CallLimit(OPEN_CALLS * most_calls, "open calls"), Watchdog(min(1, stall_seconds / 4))
        # Apart, so that clients that upload or wait for jobs can never take a search's place.
        self.transfers, self.changes = CallLimit(most_calls, "transfers"), CallLimit(most_calls // 2, "changes")
        self.reads = CallLimit(most_calls - most_calls // 2, "calls")
        for method in SCOPES:  # a rate needs a sample from before the first call
            CALLS.labels(method, "OK", DEFAULT_LIBRARY)

    def intercept_service(self, continuation: Callable[[Any], Any], details: Any) -> Any:
        if (handler := continuation(details)) is None:
            return None
        method = details.method.removeprefix(self.prefix)
        stall = self.stall_seconds * (IDLE_STREAM if method == "StreamSearch" else 1)

        def many(requests: Iterator[Any], context: grpc.ServicerContext) -> Iterator[Any]:
            with self._admitting(method, context) as key:
                for response in self._answers(method, key, handler, self._arriving(requests, context, stall), context):
                    with self.watchdog.waiting(context, stall):
                        yield response if CALLER.get().sees_paths else _without_paths(response)

        def one(requests: Iterator[Any], context: grpc.ServicerContext) -> Any:
            [response] = many(requests, context)
            return response

        coders = handler.request_deserializer, handler.response_serializer
        if handler.response_streaming:
            return grpc.stream_stream_rpc_method_handler(many, *coders)
        return grpc.stream_unary_rpc_method_handler(one, *coders)

    def _arriving(self, requests: Iterator[Any], context: grpc.ServicerContext, stall: float) -> Iterator[Any]:
        while True:
            with self.watchdog.waiting(context, stall):
                if (request := next(requests, None)) is None:
                    return
            yield request

    def _answers(
        self, method: str, key: str | None, handler: Any, requests: Iterator[Any], context: grpc.ServicerContext
    ) -> Iterator[Any]:
        behaviour = handler.unary_unary or handler.unary_stream or handler.stream_unary or handler.stream_stream
        if method == "StreamSearch":  # it has a place only while it searches
            for request in newest_only(requests):
                self._authorise(method, context)
                with self.reads.taken(key, self._crowd(), STREAM_WAIT_SECONDS):
                    responses = list(behaviour(iter([request]), context))
                yield from responses
            return
        if (request := requests if handler.request_streaming else next(requests, None)) is None:
            raise InputError("the call has no request")
        with self._places(method).taken(key, self._crowd()) if method in SCOPES else nullcontext():
            answer = behaviour(request, context)
            yield from answer if handler.response_streaming else [answer]

    def _crowd(self) -> str | None:
        """The library whose keys share a part of the places, if there may be others to leave room for."""
        return CALLER.get().library if self.keyring and self.keyring.names_libraries() else None

    def _places(self, method: str) -> CallLimit:
        if method in TRANSFERS:
            return self.transfers
        return self.changes if SCOPES[method] in (("write",), ("manage",)) else self.reads

    def _authorise(self, method: str, context: grpc.ServicerContext) -> str | None:
        metadata = _text_metadata(context)
        caller = self.keyring.identify(metadata.get("authorization", "")) if self.keyring else ANYONE
        library = metadata.get(LIBRARY_HEADER, DEFAULT_LIBRARY) if SCOPES[method] else DEFAULT_LIBRARY
        CALLER.set(caller.needing(SCOPES[method], library))
        return caller.name or None

    @contextmanager
    def _admitting(self, method: str, context: grpc.ServicerContext) -> Iterator[str | None]:
        CALLER.set(NOBODY)
        if method in SCOPES:
            with self._accounting(method, context) as call:
                call["key"] = key = self._authorise(method, context)
                with self.open.taken(key, self._crowd()):
                    yield key
            return
        try:  # health and reflection need no key, and each of their methods counts as one caller
            with self.open.taken(method):
                yield method
        except (BusyError, InputError) as error:
            context.abort(KINDS[explain(error, "")[0]][1], str(error))

    @contextmanager
    def _accounting(self, method: str, context: grpc.ServicerContext) -> Iterator[dict[str, object]]:
        """Gives the fields of the call's line in the log."""
        given = _text_metadata(context).get("x-request-id", "")
        request_id = given if re.fullmatch(r"[\w.:-]{1,64}", given, re.ASCII) else uuid.uuid4().hex
        trailer = (("x-request-id", request_id),)
        context.set_trailing_metadata(trailer)
        start, code, fields = time.perf_counter(), grpc.StatusCode.CANCELLED, dict[str, object](key=None)
        with tracing(request_id):
            try:
                yield fields
                code = grpc.StatusCode.OK if context.is_active() else code
            except grpc.RpcError:
                raise  # the caller has gone
            except Exception as error:
                reason, message = explain(error, request_id, CALLER.get().sees_paths)
                code, status = KINDS[reason][1], to_status(reason, message)
                if not isinstance(error, SketchshapeError):
                    log.exception("%s failed", method)
                elif (
                    code in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.FAILED_PRECONDITION) or request_id in message
                ):
                    log.error("%s failed: %s (%r)", method, error, error.__cause__)
                context.set_trailing_metadata((*status.trailing_metadata, *trailer))
                context.abort(code, message)
            finally:
                CALLS.labels(method, code.name, library := CALLER.get().library).inc()
                told = {"code": code.name, "milliseconds": round(1000 * (time.perf_counter() - start), 1)}
                log.info(method, extra={"fields": fields | {"library": library, **told}})


def _without_paths(message: Any) -> Any:
    if isinstance(message, pb.Entry | pb.Hit):
        message.ClearField("origin" if isinstance(message, pb.Entry) else "source")
    for field, value in message.ListFields():
        if field.message_type and not field.message_type.GetOptions().map_entry:
            for each in value if field.is_repeated else [value]:
                _without_paths(each)
    return message


def _text_metadata(context: grpc.ServicerContext) -> dict[str, str]:
    return {name: value for name, value in context.invocation_metadata() if isinstance(value, str)}
