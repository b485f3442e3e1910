"""Which models are trained, and what is set beside each."""

import json
from dataclasses import dataclass

MEASURES = ("NN", "FT", "ST", "E", "DCG", "mAP")
FIRST_ELEVATION = 22  # of the viewer's cameras, before it has learned anything


# Ways to place cameras, beside the paper's, with their settings.
WAYS = {
    "": [],
    "jittered": ["viewing.jitter=15"],
    "from fixed": ["viewing.from_fixed=true"],
    "after random views": ["viewing.random_steps=50"],
    "by search": [
        *("model.viewer.chooses=true", "model.viewer.surface_size=512", "model.viewer.predictor_size=512"),
        *("viewing.random_steps=25", "viewing.searches=[25,50]", "viewing.led_steps=80"),
    ],
}


@dataclass(frozen=True)
class Variant:
    """Of a preset."""

    cameras: int
    has_viewer: bool = True
    turned: bool = False  # each mesh lies in a random one of 24 orientations
    heads: int = 3
    view_loss: str = "view"  # or "no" or "pixel"
    way: str = ""

    @property
    def title(self) -> str:
        words = [f"{self.cameras} {'predicted' if self.has_viewer else 'fixed'} {self.way}".strip()]
        words += ["turned"] * self.turned + [f"{self.heads} heads"] * (self.heads != 3)
        return ", ".join(words + [f"{self.view_loss} view loss"] * (self.view_loss != "view"))

    def settings(self, layers: tuple[int, ...]) -> list[str]:
        """`layers` are the preset's, of m_φ. Fixed views stand where the viewer's cameras start."""
        azimuths = (360 * step / self.cameras for step in range(self.cameras))
        views = json.dumps([{"azimuth": each, "elevation": FIRST_ELEVATION, "style": "lines"} for each in azimuths])
        sizes = list((layers + layers[-1:] * self.heads)[: self.heads])
        viewer = [f"model.viewer.cameras={self.cameras}", f"model.viewer.layers={sizes}"]
        losses = {"view": [], "no": ["losses.view=0"], "pixel": ["losses.view=0", "losses.pixel=1"]}[self.view_loss]
        return [
            f"model.views={views}",
            *(viewer if self.has_viewer else ["model.viewer=null"]),
            *losses,
            *WAYS[self.way],
        ]


# What the paper reports for each variant, in the order of MEASURES: tables I to IV.
PUBLISHED: dict[str, dict[Variant, tuple[float, ...]]] = {
    "shrec13": {
        Variant(1): (75.2, 77.3, 79.4, 38.6, 84.9, 79.3),
        Variant(6): (80.3, 82.4, 85.2, 38.4, 84.5, 83.4),
        Variant(12): (83.3, 85.1, 89.9, 42.5, 90.4, 87.0),
        Variant(18): (83.3, 85.1, 89.8, 42.8, 90.5, 87.0),
        Variant(6, has_viewer=False): (76.3, 78.9, 80.5, 34.1, 80.6, 79.2),
        Variant(12, has_viewer=False): (79.0, 81.2, 83.6, 37.1, 84.7, 82.8),
        Variant(18, has_viewer=False): (81.4, 83.2, 85.9, 38.9, 87.9, 84.1),
        Variant(12, heads=1): (80.1, 82.4, 88.8, 40.2, 85.5, 85.3),
        Variant(12, heads=2): (83.2, 84.8, 89.0, 42.0, 88.9, 86.7),
        Variant(12, heads=4): (83.3, 85.2, 90.0, 42.4, 90.3, 87.0),
        Variant(12, heads=5): (83.3, 85.2, 90.0, 42.6, 90.6, 87.1),
        Variant(12, view_loss="no"): (81.1, 82.6, 87.4, 40.7, 88.2, 85.4),
        Variant(12, view_loss="pixel"): (82.0, 83.5, 90.4, 41.1, 88.8, 86.2),
    },
    "shrec14": {
        Variant(1): (68.7, 64.5, 74.2, 72.9, 77.8, 73.7),
        Variant(6): (82.2, 83.8, 83.6, 39.0, 84.3, 82.5),
        Variant(12): (80.6, 84.2, 88.7, 41.4, 88.8, 85.1),
    },
}
PLANS = {name: list(published) for name, published in PUBLISHED.items()}
PLANS["small"] = [
    Variant(1, viewer, turned, way=way)
    for turned in (False, True)
    for viewer, way in ((False, ""), (True, "by search"), (True, ""))
]
PLANS["causes"] = [
    Variant(1, way != "jittered", turned, way=way)
    for turned in (False, True)
    for way in ("jittered", "from fixed", "after random views")
]
