"""The precision-recall plot."""

import io
from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure
from PIL import Image

from sketchshape_training.evaluation.metrics import RECALL_LEVELS


def plot_precision(curves: Mapping[str, Sequence[float]]) -> Image.Image:
    figure = Figure(figsize=(5, 4), dpi=150, layout="constrained")
    axes = figure.subplots()
    for name, precision in curves.items():
        axes.plot(RECALL_LEVELS, precision, marker=".", label=name)
    axes.set(xlabel="Recall", ylabel="Interpolated precision", xlim=(0, 1.02), ylim=(0, 1.02))
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(png := io.BytesIO())
    return Image.open(png).convert("RGB")
