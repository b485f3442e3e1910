"""A DXF drawing as an SVG one."""

import io
import re

from sketchshape.api.errors import BlankSketchError, InputError
from sketchshape.system.isolation import isolated

MAX_DXF_BYTES = 16 << 20
SECONDS = 30
SIDE = 400  # millimetres, of the sheet that it is plotted on. Line weights keep their own size.
START = re.compile(rb"AutoCAD Binary DXF|(999\s*\n.*\n\s*)*0\s*\n\s*SECTION")
# These say themselves that they are not the part's. Some could also name files on this machine.
LEFT_OUT = re.compile(".*(DIMENSION|LEADER|TEXT)|ACAD_TABLE|ATTDEF|ATTRIB|IMAGE|OLE2FRAME|POINT|RAY|TOLERANCE|XLINE")


def dxf_as_svg(data: bytes) -> bytes:
    """In a process of its own, as blocks within blocks can take any time to draw."""
    if len(data) > MAX_DXF_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_DXF_BYTES:,} bytes for DXF; plot it to PDF")
    try:
        return isolated(SECONDS, _plot, data)
    except InputError:
        raise
    except (ValueError, MemoryError) as error:
        raise InputError(f"it is not a DXF drawing that can be opened ({error}); plot it to PDF") from None


def _plot(data: bytes) -> bytes:
    """Its model space or, if that is empty, its first sheet that is not."""
    from ezdxf import recover
    from ezdxf.addons.drawing import Frontend, RenderContext, config, layout, svg
    from ezdxf.document import Drawing
    from ezdxf.lldxf.tagger import binary_tags_loader

    class Lines(Frontend):
        def draw_entity(self, entity, properties):  # type: ignore[no-untyped-def]
            if not LEFT_OUT.fullmatch(entity.dxftype()):
                super().draw_entity(entity, properties)

    is_binary = data.startswith(b"AutoCAD")
    document = Drawing.load(binary_tags_loader(data)) if is_binary else recover.read(io.BytesIO(data))[0]
    settings = config.Configuration(background_policy=config.BackgroundPolicy.WHITE)
    for name in document.layout_names_in_taborder():
        plotter = svg.SVGBackend()
        Lines(RenderContext(document), plotter, settings).draw_layout(document.layout(name))
        if max(sides := plotter.player().bbox().size if plotter.player().bbox().has_data else [0]):
            width, height = (max(SIDE * side / max(sides), 1) + 20 for side in sides)
            return plotter.get_string(layout.Page(width, height, margins=layout.Margins.all(10))).encode()
    raise BlankSketchError("it has no lines; if it holds a solid, plot a view of it, or export it as STEP")
