"""The page's first screen as a library grows, and a search while it is scrolled: `make bench-page`.

The libraries are those of `tests.benchmarks.collection`. Each visit is by a new browser profile.
"""

import argparse
import statistics
import tempfile
from contextlib import ExitStack
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.benchmarks.collection import SIZES, libraries
from tests.web.using import CHAIR, chromium, draw, running_ui, watched_page

ROUNDS = 7
FIRST_SCREEN = """() => {
  const seen = [...document.querySelectorAll("#hits img")].filter((it) => it.getBoundingClientRect().top < innerHeight);
  return seen.length > 0 && seen.every((it) => it.complete && it.naturalWidth) && performance.now();
}"""
SCROLL = "() => { window.scrolling = setInterval(() => scrollBy(0, 400), 50); }"


def first_screen(browser, address):
    with watched_page(browser) as page:
        page.goto(address)
        return page.wait_for_function(FIRST_SCREEN).json_value()


def search(browser, address, scrolled):
    """From a stroke's request to its answer. The first may have to prepare the model."""
    with watched_page(browser) as page:
        page.goto(address)
        page.wait_for_function(FIRST_SCREEN)
        page.wait_for_timeout(1500)
        if scrolled:
            page.evaluate(SCROLL)
            page.wait_for_timeout(2000)
        with page.expect_request_finished(lambda request: request.url.endswith("/search"), timeout=600_000) as finished:
            draw(page, CHAIR[:1])
        return finished.value.timing["responseEnd"]


def main(folders):
    with ExitStack() as stack:
        addresses = [stack.enter_context(running_ui(folder)) for folder in folders]
        browser = chromium(stack.enter_context(sync_playwright()))
        for address in addresses:
            search(browser, address, False)
        for title, cases, measure in (
            (f"First screen of {SIZES[0]:,} and of {SIZES[1]:,}", addresses, lambda it: first_screen(browser, it)),
            ("A search at rest and while scrolling", (False, True), lambda it: search(browser, addresses[1], it)),
        ):
            rounds = [[measure(case) for case in cases] for _ in range(ROUNDS)]
            first, second = map(statistics.median, zip(*rounds, strict=True))
            print(f"{title}: {first:.0f} and {second:.0f} ms, {second / first:.2f}×", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("meshes", type=Path)
    with tempfile.TemporaryDirectory() as place:
        scratch = Path(place).resolve()
        main([library.engine.catalog.store.root for library, _ in libraries(parser.parse_args().meshes, scratch)])
