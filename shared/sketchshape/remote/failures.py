"""Errors as gRPC statuses, and back."""

import re

import grpc
from google.protobuf import any_pb2
from google.rpc import error_details_pb2, status_pb2
from grpc_status import rpc_status

from sketchshape.api import errors
from sketchshape.v1 import library_pb2 as pb

DOMAIN = "sketchshape"
LONGEST_MESSAGE = 500  # characters; a status travels in trailers, which gRPC bounds

CALLERS_FAULTS = pb.ERROR_REASON_INVALID_INPUT, pb.ERROR_REASON_NOT_FOUND, pb.ERROR_REASON_CONFLICT
# An error is of the first kind that fits it.
KINDS: dict[pb.ErrorReason, tuple[type[errors.SketchshapeError], grpc.StatusCode]] = {
    pb.ERROR_REASON_UNAVAILABLE: (errors.UnavailableError, grpc.StatusCode.UNAVAILABLE),
    pb.ERROR_REASON_INVALID_INPUT: (errors.InputError, grpc.StatusCode.INVALID_ARGUMENT),
    pb.ERROR_REASON_NOT_FOUND: (errors.NotFoundError, grpc.StatusCode.NOT_FOUND),
    pb.ERROR_REASON_CONFLICT: (errors.ConflictError, grpc.StatusCode.ABORTED),
    pb.ERROR_REASON_SCOPE_MISSING: (errors.ScopeError, grpc.StatusCode.PERMISSION_DENIED),
    pb.ERROR_REASON_KEY_INVALID: (errors.AccessError, grpc.StatusCode.UNAUTHENTICATED),
    pb.ERROR_REASON_BUSY: (errors.BusyError, grpc.StatusCode.RESOURCE_EXHAUSTED),
    pb.ERROR_REASON_LIBRARY_STATE: (errors.LibraryError, grpc.StatusCode.FAILED_PRECONDITION),
    pb.ERROR_REASON_INTERNAL: (errors.SketchshapeError, grpc.StatusCode.INTERNAL),
}


def explain(error: BaseException, request_id: str, shows_paths: bool = True) -> tuple[pb.ErrorReason, str]:
    """What a caller may learn of an error. The text of an unexpected one stays in the logs."""
    for reason, (kind, _) in KINDS.items():
        if isinstance(error, kind):
            if not shows_paths and re.search(r"(^|[\s(])/\S", str(error)):
                return reason, f"the library cannot do that now; its logs say why under request {request_id}"
            return reason, str(error).encode(errors="replace").decode()[:LONGEST_MESSAGE]
    return pb.ERROR_REASON_INTERNAL, f"the service failed; its logs describe that under request {request_id}"


def to_error(reason: int, message: str) -> errors.SketchshapeError:
    return next((kind for known, (kind, _) in KINDS.items() if known == reason), errors.SketchshapeError)(message)


def to_status(reason: pb.ErrorReason, message: str) -> grpc.Status:
    detail = any_pb2.Any()
    detail.Pack(error_details_pb2.ErrorInfo(reason=reason_name(reason), domain=DOMAIN))
    return rpc_status.to_status(status_pb2.Status(code=KINDS[reason][1].value[0], message=message, details=[detail]))


def reason_name(reason: int) -> str:
    return pb.ErrorReason.Name(reason).removeprefix("ERROR_REASON_")


def from_rpc_error(error: grpc.RpcError, address: str) -> errors.SketchshapeError:
    code, ours = error.code(), rpc_status.from_call(error) is not None
    if not ours and code in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED, grpc.StatusCode.CANCELLED):
        return errors.UnavailableError(
            f"the server at {address} did not answer ({code.name}); check that it is running"
        )
    kind = next((kind for kind, known in KINDS.values() if known == code), errors.SketchshapeError)
    return kind(error.details())
