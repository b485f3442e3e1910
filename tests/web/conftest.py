import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import sketchshape
from tests.samples import TINY_MODEL, empty
from tests.web.using import chromium, running_ui, watched_page

expect.set_options(timeout=60_000)


@pytest.fixture(scope="session")
def ui(gallery_folder, tmp_path_factory):
    """The address of `sketchshape ui` on a copy of the example gallery."""
    folder = tmp_path_factory.mktemp("ui") / "library"
    shutil.copytree(gallery_folder, folder, ignore=shutil.ignore_patterns("index", "locks"))
    with running_ui(folder) as address:
        yield address


@pytest.fixture(scope="session")
def tiny_ui(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny-ui") / "library"
    with running_ui(folder, "--model", TINY_MODEL) as address:
        yield address, sketchshape.open(folder, model=TINY_MODEL)


@pytest.fixture
def shelf(tiny_ui):
    """The address of a page for tests that change things, and its library: empty, with the tiny model."""
    address, library = tiny_ui
    return address, empty(library)


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="module")
def browser(playwright):
    return chromium(playwright)


@pytest.fixture
def page(browser):
    with watched_page(browser, has_touch=True) as opened:
        yield opened
