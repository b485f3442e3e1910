"""A running page, a browser that calls no one else, and what a user does with them."""

import base64
import os
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager

from playwright.sync_api import expect

from sketchshape_services.gateway.hosting import OneLibrary
from sketchshape_services.ports import free_port
from sketchshape_services.settings import ServiceSettings
from sketchshape_services.web.access import Site
from tests.commands import COMMAND
from tests.stack import eventually

# Without these, Chromium calls on its maker's servers.
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
QUIET += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
# In hundredths of the pad.
CHAIR = [
    [(30, 88), (30, 10), (58, 10), (58, 50)],
    [(30, 50), (58, 50), (74, 60), (44, 60), (30, 50)],
    [(44, 60), (44, 95)],
    [(74, 60), (74, 94)],
    [(58, 60), (58, 84)],
    [(30, 22), (58, 22)],
    [(30, 34), (58, 34)],
]
# A drop as the browser reports one of folders, which a test cannot drag from a desktop.
DROP = """([selector, files]) => {
  const entry = (path) => {
    const name = path.split("/").at(-1), about = { name, fullPath: `/${path}` };
    const bytes = () => Uint8Array.from(atob(files[path]), (letter) => letter.charCodeAt(0));
    if (path in files) return { ...about, isFile: true, file: (give) => give(new File([bytes()], name)) };
    const left = below(`${path}/`);
    return { ...about, isDirectory: true, createReader: () => ({ readEntries: (give) => give(left.splice(0)) }) };
  };
  const below = (folder) => [...new Set(Object.keys(files).filter((path) => path.startsWith(folder))
    .map((path) => folder + path.slice(folder.length).split("/")[0]))].map(entry);
  const loose = [], items = below("").map((each) => ({ webkitGetAsEntry: () => each }));
  for (const each of below("")) each.file?.((file) => loose.push(file));
  const event = new Event("drop", { bubbles: true, cancelable: true });
  event.dataTransfer = { types: ["Files"], items, files: loose };
  document.querySelector(selector).dispatchEvent(event);
}"""


def site_of(library, keyring=None, **settings):
    return Site(lambda *_: library, OneLibrary(library.count), keyring, ServiceSettings(**settings))


def chromium(playwright):
    return playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@contextmanager
def ui_process(library, *flags, **variables):
    """The process once it listens, and its page's address. It must end cleanly at Ctrl-C."""
    port = free_port()
    command = [*COMMAND, "ui", "--library", library, "--http-port", port, *flags]

    def listens():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(list(map(str, command)), env=os.environ | variables) as process:
        try:
            eventually(listens)
            yield process, f"http://127.0.0.1:{port}"
        finally:
            process.send_signal(signal.SIGCONT)
            process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0


@contextmanager
def running_ui(library, *flags, **variables):
    with ui_process(library, *flags, **variables) as (_, address):
        yield address


@contextmanager
def watched_page(browser, **options):
    """It must throw nothing, open no alert, and ask no other host."""
    context, trouble = browser.new_context(**{"viewport": {"width": 1280, "height": 800}} | options), []
    page = context.new_page()
    page.on("pageerror", trouble.append)
    page.on("dialog", lambda dialog: dialog.type == "beforeunload" or (trouble.append(dialog), dialog.dismiss()))
    page.on("request", lambda request: "//127.0.0.1:" in request.url or trouble.append(request.url))
    try:
        yield page
    finally:
        context.close()
    assert trouble == []


def visit(page, address):
    page.goto(address)
    expect(page.locator("#size")).to_contain_text("model")
    settle(page)


def settle(page):
    expect(page.locator("#results")).to_have_attribute("aria-busy", "false")


def press(within, name):
    within.get_by_role("button", name=name, exact=True).first.click()


def draw(page, strokes):
    box = page.get_by_role("application").bounding_box()
    for stroke in strokes:
        for number, (x, y) in enumerate(stroke):
            page.mouse.move(box["x"] + x * box["width"] / 100, box["y"] + y * box["height"] / 100, steps=3)
            if not number:
                page.mouse.down()
        page.mouse.up()


def names(page):
    return page.locator("#results .hit .name")


def ranked_names(page):
    expect(page.locator("#state")).to_contain_text("best first")
    settle(page)
    return names(page).all_text_contents()


def card(page, name):
    return page.locator("#results .hit").filter(has=page.get_by_role("button", name=name, exact=True))


def open_model(page, name):
    press(page.locator("#results"), name)
    expect(page.locator("#model-name")).to_have_text(name)
    return page.locator("#model")


def choose(page, button, files):
    with page.expect_file_chooser() as chooser:
        press(page, button)
    chooser.value.set_files([{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()])


def drop(page, files, on="#results"):
    page.evaluate(DROP, [on, {path: base64.b64encode(data).decode() for path, data in files.items()}])


def sign_in(page, key):
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")
