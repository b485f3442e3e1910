"""The page's files and the routes behind one set of checks, and the server that runs them."""

import logging
import uuid
from collections.abc import Awaitable, Callable
from importlib import metadata
from pathlib import Path

import uvicorn
from anyio import CapacityLimiter
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from sketchshape import InputError
from sketchshape.remote.failures import explain, reason_name
from sketchshape.v1 import library_pb2 as pb
from sketchshape_services.gateway.keys import ANYONE
from sketchshape_services.web import browsing, changing, downloading, finding, managing, pairing
from sketchshape_services.web.access import API, Site

CHANGES_AT_ONCE, VIEWS_AT_ONCE = 4, 2  # on threads of their own, so that they never hold up a search
MAX_CONNECTIONS = 512
FORM_BYTES = 1 << 16  # what a form adds to its files
STATUSES = {
    pb.ERROR_REASON_INVALID_INPUT: 400,
    pb.ERROR_REASON_KEY_INVALID: 401,
    pb.ERROR_REASON_SCOPE_MISSING: 403,
    pb.ERROR_REASON_NOT_FOUND: 404,
    pb.ERROR_REASON_LIBRARY_STATE: 409,
    pb.ERROR_REASON_CONFLICT: 409,
    pb.ERROR_REASON_BUSY: 429,
    pb.ERROR_REASON_INTERNAL: 500,
    pb.ERROR_REASON_UNAVAILABLE: 503,
}
HEADERS = {
    "content-security-policy": (
        "default-src 'self'; img-src 'self' blob: data:; base-uri 'none'; frame-ancestors 'none'"
    ),
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache, private",
}
DESCRIPTION = (
    'Where the server has API keys, every call carries "Authorization: Bearer KEY". A failure is JSON with a '
    '"reason", as in the gRPC API, and an "error" for people. A body past the limit gets 413.'
)

log = logging.getLogger("sketchshape")


def create_app(site: Site) -> FastAPI:
    # FastAPI's own docs pages load their scripts from another host.
    version = metadata.version("sketchshape")
    app = FastAPI(title="sketchshape", description=DESCRIPTION, version=version, docs_url=None, redoc_url=None)
    app.state.site, app.state.comparisons = site, CapacityLimiter(1)
    app.state.changes, app.state.views = CapacityLimiter(CHANGES_AT_ONCE), CapacityLimiter(VIEWS_AT_ONCE)
    for routes in (finding, browsing, downloading, changing, pairing, managing):
        app.include_router(routes.router)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=site.settings.max_upload_bytes + FORM_BYTES)

    @app.exception_handler(RequestValidationError)
    def invalid(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return _failure(InputError(f"{first['loc'][1 % len(first['loc'])]}: {first['msg']}"))

    @app.middleware("http")
    async def guard(request: Request, handle: Callable[[Request], Awaitable[Response]]) -> Response:
        try:
            if request.scope["path"].startswith(API):
                request.state.caller = site.admit(request)
            response = await handle(request)
        except Exception as error:
            response = _failure(error, getattr(request.state, "caller", ANYONE).sees_paths)
        response.headers.update(HEADERS)
        return response

    if origins := site.settings.origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["GET", "POST"],
            allow_headers=["authorization"],
            expose_headers=["content-disposition", downloading.LEFT_OUT],
        )
    return app


def _failure(error: Exception, shows_paths: bool = True) -> Response:
    reason, message = explain(error, request_id := uuid.uuid4().hex, shows_paths)
    if request_id in message:
        log.error("request %s failed: %r", request_id, error, exc_info=error)
    challenge = {"www-authenticate": "Bearer"} if reason == pb.ERROR_REASON_KEY_INVALID else None
    return JSONResponse({"reason": reason_name(reason), "error": message}, STATUSES[reason], challenge)


def create_server(site: Site) -> uvicorn.Server:
    config = uvicorn.Config(
        create_app(site), ws="none", log_level="warning", limit_concurrency=MAX_CONNECTIONS, timeout_graceful_shutdown=5
    )
    return uvicorn.Server(config)
