"""The ui command. It imports the web server only when it runs."""

import threading
from contextlib import suppress

import typer

from sketchshape import Library, SketchshapeError
from sketchshape_services.cli import options, output
from sketchshape_services.ports import listen
from sketchshape_services.settings import ServiceSettings


def ui(
    library: options.LibraryOption = None,
    server: options.ServerOption = None,
    host: options.HostOption = None,
    http_port: options.HttpPortOption = None,
    model: options.ModelOption = None,
) -> None:
    """Serve a page to draw on. If SKETCHSHAPE_API_KEY is set, the page asks for it."""
    from sketchshape_services.gateway.keys import Keyring
    from sketchshape_services.web.access import LOOPBACK, Site
    from sketchshape_services.web.app import create_server

    flags = {"host": host, "http_port": http_port}
    settings = options.read_settings(ServiceSettings).model_copy(update={k: v for k, v in flags.items() if v})
    keyring = Keyring(settings.keys_file, settings.api_key) if settings.keys_file or settings.api_key else None
    if not keyring and settings.host not in LOOPBACK:
        raise typer.BadParameter("others could reach that address, so set SKETCHSHAPE_API_KEY to a long secret")
    with (
        listen(settings.host, settings.http_port, "--http-port") as listener,
        options.open_library(library, server, model, creating=True) as shapes,
        suppress(KeyboardInterrupt),
    ):
        page = create_server(Site(lambda _: shapes, keyring, settings.max_upload_bytes))
        threading.Thread(target=_warm_up, args=[shapes], daemon=True).start()
        output.say(f"Open {settings.page_url} and draw. Ctrl-C stops.", "bold")
        page.run([listener])


def _warm_up(library: Library) -> None:
    """Load what the first stroke would wait for. Whatever fails here, the page meets and reports."""
    with suppress(SketchshapeError):
        for hit in library.search([[[0, 1], [0, 1]]], top_k=1):
            library.view(hit.id)
