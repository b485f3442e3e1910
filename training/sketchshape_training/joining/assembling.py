"""Putting two models' networks into one."""

from sketchshape.api.errors import InputError
from sketchshape.api.options import COLOUR
from sketchshape.models.config import LookConfig
from sketchshape.models.folder import CONFIG, WEIGHTS, Model
from sketchshape.models.network import Network
from sketchshape.models.search_config import BlendConfig, RefinementConfig
from sketchshape.models.views import LEVEL_SHADED_VIEWS

SEARCH = {
    "shortlist_by_view": 50,
    "expansion_neighbours": 10,
    "expansion_alpha": 2,
    "standing_bonus": 0.05,
    "section_bonus": 0.06,
    "blend": BlendConfig(shortlist=100),
    "refinement": RefinementConfig(count=24, patch_share=0.7),
}


def assemble(kind: Network, outline: Network) -> Network:
    """With nothing fitted yet. Of a model that has two backbones, each takes the one that it needs.

    The page reader is the outline network's, or else the kind model's.
    """
    reading, outline = outline if outline.reader else kind, outline.look or outline
    backbone, heads = outline.config.backbone, outline.config.heads
    if not kind.config.has_vocabulary or kind.config.whitening:
        raise InputError(f"the kind model must have a vocabulary and no last whitening, unlike {kind.config.name}")
    if not outline.config.takes_photos or heads.kind != "whitening":
        raise InputError(f"the look model must see edges, as the outline preset does; {outline.config.name} does not")
    if kind.config.rendering != outline.config.rendering:
        raise InputError("the two models must draw alike, but their rendering sections differ")
    if hasattr(backbone, "eight_bits"):
        backbone = backbone.model_copy(update={"eight_bits": True})
    joined = kind.altered(
        views=outline.config.views + LEVEL_SHADED_VIEWS,
        look=LookConfig(backbone=backbone, heads=heads),
        viewer=None,
        more_channels={COLOUR: {}} | kind.config.more_channels,
        reader=reading.config.reader,
        sources=tuple(dict.fromkeys(kind.config.sources + outline.config.sources)),
        search=kind.config.search.model_copy(update=SEARCH),
    )
    assert joined.look
    joined.look.load_state_dict(outline.state_dict(), strict=False)
    joined.reader = reading.reader
    return joined


def with_look_of(kind: Network, other: Network) -> Network:
    """Kind heads that were trained further, with all that belongs to the look of the model that they started from."""
    taken = {name: getattr(other.config, name) for name in ("views", "look", "reader", "more_channels", "search")}
    sources = tuple(dict.fromkeys(kind.config.sources + other.config.sources))
    joined = kind.altered(**taken, viewer=None, sources=sources)
    joined.look, joined.look_viewer, joined.reader = other.look, other.look_viewer, other.reader
    return joined


def as_model(network: Network) -> Model:
    files = {CONFIG: network.config.model_dump_json().encode(), WEIGHTS: network.encode_weights()}
    return Model(files.get, network.config.name)
