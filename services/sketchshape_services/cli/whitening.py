"""The whiten command. It imports the training package only when it runs."""

from pathlib import Path
from typing import Annotated

import typer

from sketchshape import InputError
from sketchshape.api.queries import Drawing
from sketchshape.models.config import MAX_FEATURES
from sketchshape.models.folder import check_is_free, find_model, save_model
from sketchshape.models.heads.config import SHORTEST, RewhiteningConfig, WhiteningMethod
from sketchshape_services.cli import options, output
from sketchshape_services.settings import Settings


def whiten(
    out: Annotated[Path, typer.Argument(help="The model folder to write.")],
    gallery: Annotated[Path, typer.Option(metavar="DIR", help="Your meshes, or photos.")],
    queries: Annotated[Path | None, typer.Option(metavar="DIR", help="Sketches of them: the train split.")] = None,
    drawn: Annotated[
        int, typer.Option(min=1, metavar="N", help="Without --queries, draw each mesh N times with a jittered line.")
    ] = 4,
    method: Annotated[WhiteningMethod, typer.Option(help="From pairs, or from the spread alone.")] = "learned",
    length: Annotated[
        int | None, typer.Option(min=SHORTEST, max=MAX_FEATURES, help="Shorten the vectors to this many numbers.")
    ] = None,
    shrinkage: Annotated[float, typer.Option(min=0, max=1, help="Lower it for many pairs; 1 only rotates.")] = 0.5,
    model: options.ModelOption = None,
    up: options.UpOption = "auto",
    gallery_classes: options.GalleryClassesOption = None,
    query_classes: options.QueryClassesOption = None,
    class_map: options.ClassMapOption = None,
) -> None:
    """Fit a model's whitening to your own data. A sketch matches the entries that have its label."""
    check_is_free(out)
    from sketchshape_training import rewhitening
    from sketchshape_training.data.folders import find_shapes
    from sketchshape_training.data.selection import select_sketches
    from sketchshape_training.evaluation.gallery import open_gallery
    from sketchshape_training.evaluation.viewpoints import imitate

    base = rewhitening.without_whitening(find_model(model or "default"))
    config = RewhiteningConfig(
        method=method, length=length or max(base.config.semantic_size, base.config.view_size, SHORTEST)
    )
    shapes = find_shapes(gallery, gallery_classes, base.config.takes_photos)
    if len(shapes) < 2:
        raise InputError(f"{gallery} holds one file, which has no spread to whiten; give more")
    pictures = select_sketches(queries, query_classes, class_map, "train", shapes) if queries else []
    runtime = options.read_settings(Settings).runtime
    with output.progress_bar("Embedding") as bar, open_gallery(shapes, base, runtime, up, bar) as indexed:
        if not queries:  # a drawing matches its own mesh alone
            indexed.labels.update({entry_id: entry_id for entry_id in indexed.labels})
            pictures = [(Drawing(each.picture), each.entry_id) for each in imitate(indexed, drawn)]
        sketches = rewhitening.sketch_vectors(indexed, output.track(pictures, bar))
        entries = rewhitening.entry_vectors(indexed)
    network = rewhitening.rewhiten(base, config, shrinkage, sketches, entries)
    card = rewhitening.whitened_card(base, config, sketches, entries)
    save_model(out, network.config, network.encode_weights(), card)
    output.say(f"Wrote {out}; use it with --model {out}")
