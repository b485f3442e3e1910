"""The conceal command. It imports torch only when it runs."""

from pathlib import Path
from typing import Annotated

import typer

from sketchshape import InputError
from sketchshape.concealment.disguise import Disguise, Loss
from sketchshape.models.folder import find_model
from sketchshape.sketches.reading import read_sketch
from sketchshape_services.cli import options, output, pictures
from sketchshape_services.settings import Settings

USUAL = Disguise()


def conceal(
    sketch: Annotated[Path, typer.Argument(readable=False, help="What you are looking for.")],
    carrier: Annotated[Path, typer.Argument(readable=False, help="What the query should look like.")],
    out: Annotated[Path, typer.Argument(callback=pictures.check_path, help="The PNG file to write.")],
    model: options.ModelOption = None,
    loss: Annotated[Loss, typer.Option(help="What must also match, if more than the descriptor.")] = USUAL.loss,
    resolutions: Annotated[
        list[int] | None,
        typer.Option("--resolution", min=64, max=4096, help="Also work if scaled to this longer side; repeatable."),
    ] = None,
    blur: Annotated[float, typer.Option(min=0, max=8, help="Also work if blurred by this many pixels.")] = USUAL.blur,
    ssim: Annotated[float, typer.Option(min=0, max=0.99, help="The least likeness to the carrier.")] = USUAL.ssim,
    steps: Annotated[int, typer.Option(min=1, help="Of gradient descent.")] = USUAL.steps,
    as_json: options.JsonOption = False,
) -> None:
    """Make a picture that looks like the carrier, but with `search --photo` finds what the sketch does.

    It hides the sketch from someone who sees the picture, not from the server's operator.
    """
    if out.suffix.lower() != ".png":
        raise typer.BadParameter(f"{out} must end in .png, as a lossy format would undo the work")
    if out.exists():  # no mark may tell ours from other pictures, as that would give it away
        raise InputError(f"{out} exists; choose another name")
    from sketchshape.concealment import mismatch

    disguise = Disguise(loss, tuple(resolutions or ()), blur, ssim, steps)
    runtime = options.read_settings(Settings).runtime
    with output.progress_bar("Concealing") as bar:
        made = mismatch.conceal(read_sketch(sketch), carrier, find_model(model or "default"), disguise, runtime, bar)
    made.image.save(out)
    if as_json:
        output.print_json({"picture": str(out), "ssim": made.ssim, "cosine": made.cosine})
    output.say(f"Wrote {out}: SSIM {made.ssim:.3f} to the carrier, cosine {made.cosine:.3f} to the sketch")
