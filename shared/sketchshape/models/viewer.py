"""The paper's Dynamic Viewer (section III-B): cameras for a shape, chosen by a sketch."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from sketchshape.models.anchors import PROFILE_SIZE
from sketchshape.models.config import LookViewerConfig, ViewerConfig
from sketchshape.models.dgcnn import Dgcnn
from sketchshape.models.views import ALL_ROUND

HIGHEST = 75  # degrees of elevation; at a pole, "up" is undefined
WIDEST_OFFSET = 45  # degrees of azimuth from an anchor
LIKENESS_GAIN = 10  # similarities to neighbouring views differ by about a tenth


def _perceptron(sizes: Sequence[int]) -> list[nn.Module]:
    return [module for a, b in pairwise(sizes) for module in (nn.Linear(a, b), nn.ReLU())]


class HyperLayer(nn.Module):
    """One layer y = αx + γ of m_φ, with the MLP f_ψ that writes α and γ from a sketch (equation 1).

    At low rank, α is a learned matrix plus U S V, of which the sketch writes only the small S.
    """

    def __init__(self, sizes: Sequence[int], rank: int | None, inputs: int, outputs: int) -> None:
        """`sizes` are those of f_ψ, from the sketch's on."""
        super().__init__()
        self.rows, self.columns = (rank, rank) if rank else (outputs, inputs)
        self.head = nn.Sequential(*_perceptron(sizes))
        self.alpha, self.gamma = nn.Linear(sizes[-1], self.rows * self.columns), nn.Linear(sizes[-1], outputs)
        self.low_rank = None
        if rank:
            pairs = (inputs, outputs), (inputs, rank), (rank, outputs)
            self.low_rank = nn.ModuleList(nn.Linear(a, b, bias=False) for a, b in pairs)

    def forward(self, sketch: Tensor, x: Tensor) -> Tensor:
        code = self.head(sketch)
        written = self.alpha(code).unflatten(1, (self.rows, self.columns)) / self.columns**0.5
        if self.low_rank is None:
            return (written @ x[..., None])[..., 0] + self.gamma(code)
        shared, down, up = self.low_rank
        return shared(x) + up((written @ down(x)[..., None])[..., 0]) + self.gamma(code)


class MetaViewLearner(nn.Module):
    """The N_h heads, and the projection m_φ that they write."""

    def __init__(self, head_sizes: Sequence[int], rank: int | None, sizes: Sequence[int]) -> None:
        """`head_sizes` start with the sketch descriptor's, and `sizes` with the shape descriptor's."""
        super().__init__()
        self.layers = nn.ModuleList(HyperLayer(head_sizes, rank, a, b) for a, b in pairwise(sizes))

    def forward(self, sketch: Tensor, surface: Tensor) -> Tensor:
        for layer in self.layers:
            surface = functional.gelu(layer(sketch, surface))
        return surface


class ViewGenerator(nn.Module):
    """The paper's v: N_v cameras from the projected and the plain descriptor of a shape (equation 2)."""

    def __init__(self, config: ViewerConfig, inputs: int) -> None:
        super().__init__()
        self.cameras = config.cameras
        hidden = config.predictor_size
        self.regress = nn.Sequential(*_perceptron([inputs, hidden]), nn.Linear(hidden, 2 * config.cameras))

    def forward(self, descriptors: Tensor, likeness: Tensor, fixed: Tensor) -> Tensor:
        turn, tilt = self.regress(descriptors).float().unflatten(1, (-1, 2)).unbind(dim=2)
        ring = torch.arange(self.cameras, device=turn.device) * (360 / self.cameras)  # so that they start apart
        return torch.stack([(ring + 180 * turn) % 360, HIGHEST * torch.tanh(tilt + 0.3)], dim=2)


class AnchoredViewGenerator(nn.Module):
    """A camera near each of the N_v fixed views that are most like the sketch.

    Which side of an unlabelled mesh is its front cannot be read from a sketch, but comparing the sketch
    with the fixed views shows it. That leaves the network the part that it can learn: the angle in between.
    """

    def __init__(self, config: ViewerConfig, inputs: int, views: int) -> None:
        super().__init__()
        self.cameras = config.cameras
        sizes = [inputs + views + 6, config.predictor_size, config.predictor_size]
        self.regress = nn.Sequential(*_perceptron(sizes), nn.Linear(sizes[-1], 2))

    def forward(self, descriptors: Tensor, likeness: Tensor, fixed: Tensor) -> Tensor:
        views = likeness.shape[1]
        best, anchors = likeness.topk(self.cameras, dim=1)
        around = (anchors[..., None] + torch.arange(views, device=anchors.device)) % views
        profile = likeness.gather(1, around.flatten(1)).unflatten(1, (self.cameras, views)) - best[..., None]
        azimuth = fixed[anchors, 0]
        phases = torch.deg2rad(azimuth)[..., None] * azimuth.new_tensor([1, 2, 4])
        shared = descriptors[:, None].expand(-1, self.cameras, -1)
        inputs = torch.cat([shared, LIKENESS_GAIN * profile, phases.sin(), phases.cos()], dim=2)
        turn, tilt = self.regress(inputs).float().unbind(dim=2)
        return torch.stack([(azimuth + WIDEST_OFFSET * turn.tanh()) % 360, HIGHEST * (tilt + 0.3).tanh()], dim=2)


class ChoosingViewGenerator(nn.Module):
    """The likeliest N_v of some cameras all round. It learns from a search, and not through the renderer."""

    choices: Tensor

    def __init__(self, config: ViewerConfig, inputs: int) -> None:
        super().__init__()
        self.cameras, hidden = config.cameras, config.predictor_size
        self.register_buffer("choices", torch.tensor(ALL_ROUND, dtype=torch.float32), persistent=False)
        # At first all shapes have nearly the same descriptor, and only its differences say which is which.
        layers = nn.BatchNorm1d(inputs, eps=1e-3), *_perceptron([inputs, hidden]), nn.Linear(hidden, len(ALL_ROUND))
        self.odds = nn.Sequential(*layers)

    def forward(self, descriptors: Tensor, likeness: Tensor, fixed: Tensor) -> Tensor:
        return self.choices[self.odds(descriptors).topk(self.cameras, dim=1).indices]


class DynamicViewer(nn.Module):
    fixed: Tensor

    def __init__(self, config: ViewerConfig, sketch_size: int, fixed: Tensor) -> None:
        """`fixed` holds the azimuth and elevation of the model's line views, in order round the shape."""
        super().__init__()
        self.config = config
        self.register_buffer("fixed", fixed[:, :2], persistent=False)
        self.surface = Dgcnn(config.edge_sizes, config.neighbours, config.surface_size)
        self.dropout = nn.Dropout(0.2 if config.anchored else 0)
        self.learner = MetaViewLearner(
            [sketch_size, *config.head_sizes], config.rank, [config.surface_size, *config.layers]
        )
        inputs = config.layers[-1] + config.surface_size
        free = ChoosingViewGenerator if config.chooses else ViewGenerator
        self.generator = AnchoredViewGenerator(config, inputs, len(fixed)) if config.anchored else free(config, inputs)

    def describe(self, sketch: Tensor, surface: Tensor) -> Tensor:
        """The projected descriptor of each surface, beside its plain one."""
        return torch.cat([self.learner(self.dropout(sketch), surface), surface], dim=1)

    def forward(self, sketch: Tensor, surface: Tensor, likeness: Tensor) -> Tensor:
        """Azimuths and elevations (pairs, N_v, 2), for each pair of a sketch's and a surface's descriptor."""
        return self.generator(self.describe(sketch, surface), likeness, self.fixed)


class LookViewer(nn.Module):
    """The Dynamic Viewer of a look backbone, which asks nothing about which way is up.

    The sketch writes the projection, as in the paper. What it projects is an anchor's profile, in place of a
    descriptor of the surface, and the result is a small turn of that anchor's camera.
    """

    def __init__(self, config: LookViewerConfig, sketch_size: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(0.3)
        self.learner = MetaViewLearner([sketch_size, config.head_size], config.rank, [PROFILE_SIZE, *config.layers])
        self.regress = nn.Linear(config.layers[-1] + PROFILE_SIZE, 3)

    def forward(self, sketch: Tensor, profile: Tensor) -> Tensor:
        """Rotation vectors (anchors, 3) in the anchor's axes, in radians."""
        projected = self.learner(self.dropout(sketch * sketch.shape[1] ** 0.5 / 2), profile)
        return math.radians(WIDEST_OFFSET) * self.regress(torch.cat([projected, profile], dim=1)).tanh()
