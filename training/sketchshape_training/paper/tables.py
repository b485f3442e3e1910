"""An experiment's results as Markdown."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy import stats

from sketchshape_training.paper.plans import MEASURES, Variant
from sketchshape_training.paper.runs import Measures

Results = Mapping[Variant, Sequence[Measures]]  # of each seed, in the same order


def tables(results: Results, published: Mapping[Variant, Sequence[float]]) -> Iterator[str]:
    yield from _head("Cameras", "From", *MEASURES, "mAP of each seed")
    for variant, seeds in results.items():
        means = (f"{np.mean([each[name] for each in seeds]):.1f}" for name in MEASURES)
        yield _row(variant.title, "ours", *means, ", ".join(f"{each['mAP']:.1f}" for each in seeds))
        if variant in published:
            yield _row("", "the paper", *(f"{value:.1f}" for value in published[variant]), "")
    yield ""
    yield from _head("Gain in mAP of", "With", "Ours", "95% interval over seeds", "The paper's")
    wholes = [variant for variant in results if variant.has_viewer and variant.view_loss == "view"]
    pairs = [("the viewer", whole, replace(whole, has_viewer=False, way="")) for whole in wholes]
    pairs += [("the view loss", whole, replace(whole, view_loss="no")) for whole in wholes]
    for part, whole, other in (pair for pair in pairs if pair[2] in results):
        gains = [ours["mAP"] - theirs["mAP"] for ours, theirs in zip(results[whole], results[other], strict=True)]
        claimed = f"{published[whole][-1] - published[other][-1]:+.1f}" if other in published else ""
        yield _row(part, whole.title, f"{np.mean(gains):+.1f}", interval(gains), claimed)


def interval(gains: Sequence[float]) -> str:
    """Student's, of differences between runs that share a seed. The queries are taken as given."""
    if len(gains) < 2:
        return "needs two seeds"
    reach = stats.t.ppf(0.975, len(gains) - 1) * stats.sem(gains)
    return f"{np.mean(gains) - reach:+.1f} to {np.mean(gains) + reach:+.1f}"


def _head(*names: str) -> list[str]:
    return [_row(*names), "|---" * len(names) + "|"]


def _row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"
