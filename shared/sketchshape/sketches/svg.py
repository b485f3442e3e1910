"""SVG drawings as pictures, rendered with no access to files or the network."""

import base64
import io
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from PIL import Image

from sketchshape.api.errors import InputError
from sketchshape.sketches import images

MAX_SVG_BYTES = 16 << 20
MAX_SVG_DEPTH = 100  # nested elements; the renderer recurses
SVG_SIDE, PAGE_SIDE = 1024, 1280  # pixels along the longer side

_NAMESPACE = "http://www.w3.org/2000/svg"
_LOADS_A_RESOURCE = ("image", "feImage")
_EMBEDDED = re.compile(r"\s*data:image/(?:png|jpe?g|webp);base64,")
_COLOUR = r"\s*((?:[^(),]|\([^()]*\))+)"
# Colours that the renderer does not know, and would leave unpainted. draw.io writes both.
_VARIABLE = re.compile(rf"var\(--[\w-]+,{_COLOUR}\)")
_BY_THEME = re.compile(rf"light-dark\({_COLOUR},{_COLOUR}\)")


def render_svg(data: bytes, bitmaps: bool = False, as_page: bool = False) -> Image.Image:
    """The drawing on a transparent page. Pictures are left out, but for embedded `bitmaps`.

    Text is drawn only `as_page`, for a reader that takes it for what it is. Any font is drawn as one plain one.
    """
    import resvg_py

    if len(data) > MAX_SVG_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_SVG_BYTES:,} bytes for SVG; save it as PNG")
    try:
        text = _self_contained(ElementTree.fromstring(data), bitmaps)
        side, fonts = (PAGE_SIDE, _fonts()) if as_page else (SVG_SIDE, {})
        png = resvg_py.svg_to_bytes(text, width=side, height=side, dpi=96, skip_system_fonts=True, **fonts)
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a Rust panic is no Exception, and its class cannot be imported
        raise InputError(f"it is not a valid SVG drawing ({error}); save it again, or as PNG") from error
    return Image.open(io.BytesIO(png), formats=["PNG"])


def _fonts() -> dict[str, Any]:
    families = "font", "serif", "sans_serif", "cursive", "fantasy", "monospace"
    return {"font_files": [str(plain_font())]} | {f"{family}_family": "DejaVu Sans" for family in families}


def plain_font() -> Path:
    """Matplotlib's, which has many more scripts than Pillow's own. Importing Matplotlib would take a while."""
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    return Path(spec.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf"


def _self_contained(root: ElementTree.Element, bitmaps: bool) -> str:
    """The document written anew, so that the renderer sees only what was checked here."""
    if _local(root.tag) != "svg":
        raise InputError(f"it is a <{_local(root.tag)[:20]}> document, not a drawing; save it as SVG or PNG")
    if root.tag == "svg":
        root.set("xmlns", _NAMESPACE)
    level, pixels = [root], 0
    for _ in range(MAX_SVG_DEPTH):
        for element in level:
            element[:] = [child for child in element if bitmaps or _local(child.tag) not in _LOADS_A_RESOURCE]
            element.text = element.text and _light_colours(element.text)
            for name, value in list(element.attrib.items()):
                if _local(name) != "href":
                    element.set(name, _light_colours(value))
                elif _local(element.tag) == "image" and (start := _EMBEDDED.match(value)):
                    bitmap = images.open_image(base64.b64decode(value[start.end() :]), "PNG, JPEG or WebP")
                    images.check_pixels(*bitmap.size)
                    if (pixels := pixels + bitmap.width * bitmap.height) > images.MAX_PIXELS:
                        raise InputError(f"its pictures are over the limit of {images.MAX_PIXELS:,} pixels in all")
                    element.set(name, _as_png(bitmap))
                elif not value.startswith("#") or _local(element.tag) == "image":
                    del element.attrib[name]
        level = [child for element in level for child in element]
    if level:
        raise InputError(f"its elements nest deeper than the limit of {MAX_SVG_DEPTH}; save it as PNG")
    return ElementTree.tostring(root, "unicode")


def _as_png(bitmap: Image.Image) -> str:
    bitmap.thumbnail((SVG_SIDE, SVG_SIDE))
    bitmap.convert("RGBA").save(png := io.BytesIO(), "PNG", compress_level=1)
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()


def _light_colours(text: str) -> str:
    return _BY_THEME.sub(r"\1", _VARIABLE.sub(r"\1", text))


def _local(name: str) -> str:
    return name.rpartition("}")[2]
