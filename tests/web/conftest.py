import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from sketchshape_services.ports import free_port
from tests.commands import COMMAND
from tests.stack import eventually

# Without these, Chromium calls on its maker's servers.
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
QUIET += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]

expect.set_options(timeout=60_000)


@contextmanager
def running_ui(library):
    port = free_port()
    command = [*COMMAND, "ui", "--library", library, "--http-port", str(port)]

    def listens():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command) as process:
        try:
            eventually(listens)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0


@pytest.fixture(scope="session")
def ui(gallery_folder, tmp_path_factory):
    """The address of `sketchshape ui` on a copy of the example gallery."""
    folder = tmp_path_factory.mktemp("ui") / "library"
    shutil.copytree(gallery_folder, folder, ignore=shutil.ignore_patterns("index", "locks"))
    with running_ui(folder) as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def page(browser):
    """It must throw nothing, open no alert, and ask no other host."""
    context, trouble = browser.new_context(viewport={"width": 1280, "height": 800}, has_touch=True), []
    page = context.new_page()
    page.on("pageerror", trouble.append)
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: "//127.0.0.1:" in request.url or trouble.append(request.url))
    yield page
    context.close()
    assert trouble == []
