"""SVG drawings as pictures, rendered with no access to files or the network."""

import io
from xml.etree import ElementTree

from PIL import Image

from sketchshape.errors import InputError

MAX_SVG_BYTES = 16 << 20
MAX_SVG_DEPTH = 100  # nested elements; the renderer recurses
SVG_SIDE = 1024  # pixels along the longer side

_NAMESPACE = "http://www.w3.org/2000/svg"
_LOADS_A_RESOURCE = ("image", "feImage")


def render_svg(data: bytes) -> Image.Image:
    """The drawing on a transparent page. Pictures in it and text are left out."""
    import resvg_py

    if len(data) > MAX_SVG_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_SVG_BYTES:,} bytes for SVG; save it as PNG")
    try:
        text = _self_contained(ElementTree.fromstring(data))
        png = resvg_py.svg_to_bytes(text, width=SVG_SIDE, height=SVG_SIDE, dpi=96, skip_system_fonts=True)
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a Rust panic is no Exception, and its class cannot be imported
        raise InputError(f"it is not a valid SVG drawing ({error}); save it again, or as PNG") from error
    return Image.open(io.BytesIO(png), formats=["PNG"])


def _self_contained(root: ElementTree.Element) -> str:
    """The document written anew, so that the renderer sees only what was checked here."""
    if _local(root.tag) != "svg":
        raise InputError(f"it is a <{_local(root.tag)[:20]}> document, not a drawing; save it as SVG or PNG")
    if root.tag == "svg":
        root.set("xmlns", _NAMESPACE)
    level = [root]
    for _ in range(MAX_SVG_DEPTH):
        for element in level:
            element[:] = [child for child in element if _local(child.tag) not in _LOADS_A_RESOURCE]
            for name, value in list(element.attrib.items()):
                if _local(name) == "href" and not value.startswith("#"):
                    del element.attrib[name]
        level = [child for element in level for child in element]
    if level:
        raise InputError(f"its elements nest deeper than the limit of {MAX_SVG_DEPTH}; save it as PNG")
    return ElementTree.tostring(root, "unicode")


def _local(name: str) -> str:
    return name.rpartition("}")[2]
