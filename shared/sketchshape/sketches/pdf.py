"""A PDF's page as a picture."""

from typing import Any

from PIL import Image

from sketchshape.api.errors import InputError, SeveralPagesError
from sketchshape.sketches.images import MAX_PAGES
from sketchshape.system.isolation import isolated

PAGE_SIDE = 1600  # pixels along the longer side
SECONDS = 30


def render_pdf(data: bytes, number: int | None) -> Image.Image:
    """The page of that number, from 1, or else the only one that has more on it than text.

    In a process of its own, as PDFium cannot be shared by threads, and a page can take any time to draw.
    """
    try:
        drawn = isolated(SECONDS, _render, data, number)
    except InputError:
        raise
    except (ValueError, MemoryError) as error:
        raise InputError(f"it is not a PDF that can be opened ({error}); save the page as PNG") from None
    if isinstance(drawn, list):
        raise SeveralPagesError(drawn)
    return drawn


def _render(data: bytes, number: int | None) -> Image.Image | list[int]:
    import pypdfium2

    document = pypdfium2.PdfDocument(data)
    if number is not None and number > len(document):
        raise InputError(f"it has no page {number}; its last is {len(document)}")
    if number is None and len(document) > MAX_PAGES:
        raise InputError(f"it has {len(document):,} pages, and the limit is {MAX_PAGES}; choose a page")
    numbers = [number or 1]
    if number is None and len(document) > 1:
        numbers = [place for place, page in enumerate(document, 1) if _is_more_than_text(page)]
    if not numbers:
        raise InputError(f"none of its {len(document)} pages has a drawing")
    if len(numbers) > 1:
        return numbers
    page = document[numbers[0] - 1]
    return page.render(scale=PAGE_SIDE / max(page.get_size())).to_pil().convert("RGB")


def _is_more_than_text(page: Any) -> bool:
    from pypdfium2 import raw

    return any(True for _ in page.get_objects([raw.FPDF_PAGEOBJ_PATH, raw.FPDF_PAGEOBJ_IMAGE]))
