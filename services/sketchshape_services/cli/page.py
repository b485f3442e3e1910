"""The ui command. It imports the servers only when it runs."""

import logging
import os
import sys
import threading
from contextlib import ExitStack, suppress
from typing import Annotated

import typer

from sketchshape import Library, SketchshapeError
from sketchshape.api.limits import DEFAULT_LIBRARY
from sketchshape_services.cli import options, output
from sketchshape_services.gateway.keys import LIBRARY_KEYS, Keyring
from sketchshape_services.ports import LOOPBACK, listen
from sketchshape_services.settings import ServiceSettings

DRAIN_SECONDS = 5


def ui(
    library: options.LibraryOption = None,
    server: options.ServerOption = None,
    host: options.HostOption = None,
    http_port: options.HttpPortOption = None,
    model: options.ModelOption = None,
    grpc_port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Also answer --server clients, on this port.")
    ] = None,
    metrics_port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="With --grpc-port.", show_default="9464")
    ] = None,
) -> None:
    """Serve a page to browse and draw on. It asks for a key if "keys add" made one, or SKETCHSHAPE_API_KEY is set."""
    from sketchshape.embedded import EmbeddedLibrary
    from sketchshape_services.gateway.hosting import OneLibrary
    from sketchshape_services.web.access import Site
    from sketchshape_services.web.app import create_server

    flags = {"host": host, "http_port": http_port, "grpc_port": grpc_port, "metrics_port": metrics_port}
    settings = options.read_settings(ServiceSettings).model_copy(update={k: v for k, v in flags.items() if v})
    own_keys = options.library_folder(library) / LIBRARY_KEYS
    keys = settings.keys_file or (own_keys if not server and own_keys.exists() else None)
    keyring = Keyring(keys, settings.api_key) if keys or settings.api_key else None
    if not keyring and settings.host not in LOOPBACK:
        raise typer.BadParameter(
            "others could reach that address, so make a key with `sketchshape keys add`, or set SKETCHSHAPE_API_KEY"
        )
    with ExitStack() as running, suppress(KeyboardInterrupt):
        listener = running.enter_context(listen(settings.host, settings.http_port, "--http-port"))
        shapes = running.enter_context(options.open_library(library, server, model, creating=True))
        if grpc_port:
            from sketchshape_services.exporter import export_metrics
            from sketchshape_services.gateway.direct import answer_clients

            if not isinstance(shapes, EmbeddedLibrary):
                raise typer.BadParameter("--grpc-port serves a library's folder; clients can call a server themselves")
            logging.getLogger("sketchshape.calls").setLevel(logging.WARNING)
            clients = answer_clients(shapes, keyring, settings)
            running.callback(clients.stop, DRAIN_SECONDS)
            export_metrics(settings, lambda: {DEFAULT_LIBRARY: {"library_entries": shapes.count()}})
            output.say(f"Clients can use --server {settings.local_address}")
        acting_for = shapes.acting_for if isinstance(shapes, EmbeddedLibrary) else lambda _: shapes
        hosting = OneLibrary(shapes.count)
        page = create_server(
            Site(lambda _, caller: hosting.only(caller.library, acting_for(caller.name)), hosting, keyring, settings)
        )
        if isinstance(shapes, EmbeddedLibrary):
            shapes.embedding.go_on()  # with what an add left that was stopped
        threading.Thread(target=_warm_up, args=[shapes], daemon=True).start()
        output.say(f"Open {settings.page_url} and draw. Ctrl-C stops.", "bold")
        page.run([listener])
    # A thread that is still inside a network would abort Python's own shutdown. Every write survives being cut off.
    sys.stderr.flush()
    os._exit(0)


def _warm_up(library: Library) -> None:
    """Load what the first stroke and the first word would wait for. Whatever fails here, the page meets and reports."""
    with suppress(SketchshapeError):
        for entry in library.browse(count=1).entries:
            library.view(entry.id, style="painted")
        library.search([[[0, 1], [0, 1]]], top_k=1)
        library.search(text="chair", top_k=1)
