"""The page's main uses in Debian's Firefox, which Playwright cannot drive."""

import asyncio
import shutil
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import pytest
from selenium import webdriver
from selenium.common import WebDriverException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from sketchshape import Runtime
from sketchshape_services.stack.programs import find_program
from tests.commands import run
from tests.samples import MODELS, TINY_MODEL, write_wedge
from tests.web.using import CHAIR, running_ui

pytestmark = pytest.mark.slow
NAMES = "#results .hit .name"


class Firefox(webdriver.Firefox):
    """A browser whose user waits for what should appear."""

    def until(self, condition):
        return WebDriverWait(self, 60, 0.1, [WebDriverException, StopIteration]).until(lambda _: condition())

    def shown(self, selector):
        return [each for each in self.find_elements(By.CSS_SELECTOR, selector) if each.is_displayed()]

    def one(self, selector):
        return self.until(lambda: self.shown(selector))[0]

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((each) => each.textContent)"
        return self.execute_script(script, selector)

    def press(self, name, within="body"):
        def click():
            buttons = self.shown(f"{within} button")
            next(each for each in buttons if name in (each.text, each.get_attribute("aria-label"))).click()
            return True

        self.until(click)

    def draw(self, strokes):
        pad, pen = self.one("#pad"), ActionChains(self, duration=20)
        for stroke in strokes:
            for number, (x, y) in enumerate(stroke):
                pen.move_to_element_with_offset(pad, *(int((at - 50) * pad.size["width"] / 100) for at in (x, y)))
                if not number:
                    pen.click_and_hold()
            pen.release()
        pen.perform()

    def ranked_names(self):
        self.until(lambda: "best first" in self.one("#state").text and self.shown("#results[aria-busy=false]"))
        return self.texts(NAMES)


@pytest.fixture
def firefox(tmp_path):
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr") or shutil.which("firefox")
    options.accept_insecure_certs = True
    options.add_argument("--headless")
    options.set_preference("network.dns.disabled", True)  # or it calls on its maker's servers
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(tmp_path / "downloads"))
    with Firefox(options, webdriver.FirefoxService(find_program("geckodriver", "geckodriver", Runtime().cache))) as it:
        it.set_window_size(1280, 900)
        yield it


@contextmanager
def behind_tls(address, folder):
    """The address of a proxy that ends TLS, and passes the rest on as it is."""
    pem, context, loop = folder / "tls.pem", ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), asyncio.new_event_loop()
    making = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=127.0.0.1"]
    subprocess.run([*making, "-keyout", pem, "-out", pem], check=True, capture_output=True)
    context.load_cert_chain(pem)

    async def copy(reader, writer):
        with suppress(OSError):
            while data := await reader.read(1 << 16):
                writer.write(data)
        writer.close()

    async def relay(reader, writer):
        from_page, to_page = await asyncio.open_connection("127.0.0.1", urlsplit(address).port)
        await asyncio.gather(copy(reader, to_page), copy(from_page, writer))

    server = loop.run_until_complete(asyncio.start_server(relay, "127.0.0.1", 0, ssl=context))
    (relaying := threading.Thread(target=loop.run_forever)).start()
    try:
        yield f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    finally:
        loop.call_soon_threadsafe(lambda: (server.close(), loop.stop()))
        relaying.join()


def test_a_drawing_finds_chairs_lives_through_a_reload_and_leads_to_a_download(firefox, ui, tmp_path):
    firefox.get(ui)
    firefox.one(NAMES)
    firefox.draw(CHAIR)
    found = firefox.ranked_names()
    assert found[0].startswith("chair")
    firefox.refresh()
    assert firefox.ranked_names()[0] == found[0]
    firefox.press(found[0])
    large = firefox.one("#model .large")
    firefox.until(lambda: large.get_property("naturalWidth") == 640)
    before = large.get_attribute("src")
    ActionChains(firefox).drag_and_drop_by_offset(large, 90, 0).perform()
    firefox.until(lambda: large.get_attribute("src") != before)
    firefox.press("Download", "#model")
    saved = tmp_path / "downloads" / found[0]
    firefox.until(lambda: saved.exists() and saved.read_bytes() == (MODELS / found[0]).read_bytes())


def test_words_find_a_model_whose_outline_goes_on_the_pad_and_finds_it(firefox, ui):
    firefox.get(ui)
    firefox.one("#words").send_keys("piano")
    firefox.until(lambda: firefox.texts("#named .name") == ["piano_grand.glb"])
    firefox.press("piano_grand.glb")
    firefox.press("Start from this", "#model")
    firefox.until(lambda: firefox.one("#words").get_property("value") == "")
    firefox.until(lambda: firefox.ranked_names()[0] == "piano_grand.glb")
    firefox.press("Clear")
    firefox.until(lambda: firefox.texts(NAMES)[0] != "piano_grand.glb")


def test_through_a_tls_proxy_a_key_signs_in_to_add_tag_remove_and_undo(firefox, tmp_path):
    folder = tmp_path / "library"
    key = run("keys", "add", "ada", "--scope", "search", "--scope", "write", "--library", folder).stdout.strip()
    with running_ui(folder, "--model", TINY_MODEL) as address, behind_tls(address, tmp_path) as secure:
        firefox.get(secure)
        firefox.one("#question input").send_keys(key, Keys.ENTER)
        firefox.press("Add models")
        firefox.find_element(By.ID, "open-models").send_keys(str(write_wedge(tmp_path / "a.obj")))
        firefox.until(lambda: firefox.texts(NAMES) == ["a.obj"])
        assert firefox.texts("#uploads strong") == ["1 added"]
        firefox.press("a.obj", "#hits")
        firefox.press("Tag…", "#model")
        firefox.one("#question input").send_keys("<b>Wood</b> ", Keys.ENTER)
        firefox.until(lambda: firefox.texts("#hits .labels .chip") == ["<b>Wood</b>"])
        firefox.press("Remove", "#model")
        firefox.until(lambda: firefox.texts(NAMES) == [])
        firefox.press("Undo", "#notice")
        firefox.until(lambda: firefox.texts("#hits .labels .chip") == ["<b>Wood</b>"])
        firefox.one("#menu summary").click()
        firefox.press("Sign out")
        firefox.one("#question input")
        assert "a.obj" not in firefox.page_source
