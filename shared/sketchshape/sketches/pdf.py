"""A PDF's page as a picture."""

from PIL import Image

from sketchshape.api.errors import InputError
from sketchshape.system.isolation import isolated

PAGE_SIDE = 1600  # pixels along the longer side
SECONDS = 30


def render_pdf(data: bytes) -> Image.Image:
    """In a process of its own, as PDFium cannot be shared by threads, and a page can take any time to draw."""
    try:
        return isolated(SECONDS, _render, data)
    except InputError:
        raise
    except (ValueError, MemoryError) as error:
        raise InputError(f"it is not a PDF that can be opened ({error}); save the page as PNG") from None


def _render(data: bytes) -> Image.Image:
    import pypdfium2

    document = pypdfium2.PdfDocument(data)
    if len(document) != 1:
        raise InputError(f"it has {len(document)} pages; save the one with the drawing as a file of its own")
    page = document[0]
    return page.render(scale=PAGE_SIDE / max(page.get_size())).to_pil().convert("RGB")
