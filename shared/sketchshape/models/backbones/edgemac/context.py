"""Attention between a grid's cells."""

import torch
from torch import Tensor, nn
from torch.nn import functional

WIDTH, HEADS = 128, 4


class _Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.asking = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))
        self.heard = nn.Linear(WIDTH, WIDTH)
        hidden = 2 * WIDTH
        self.own = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, hidden), nn.ReLU(), nn.Linear(hidden, WIDTH))

    def forward(self, cells: Tensor) -> Tensor:
        queries, keys, values = self.asking(cells).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4).unbind()
        heard = (queries @ keys.transpose(2, 3) * (WIDTH // HEADS) ** -0.5).softmax(dim=3) @ values
        cells = cells + self.heard(heard.transpose(1, 2).flatten(2))
        return cells + self.own(cells)


class Context(nn.Module):
    """Each cell (N, cells, channels) is changed by what all show. At first it changes nothing.

    An unfinished drawing is framed otherwise than the whole, so what it shows has to move to other cells.
    """

    def __init__(self, cells: int, channels: int, layers: int) -> None:
        super().__init__()
        self.narrow, self.places = nn.Linear(channels, WIDTH), nn.Parameter(0.5 * torch.randn(cells, WIDTH))
        self.layers = nn.Sequential(*(_Layer() for _ in range(layers)))
        self.widen = nn.Linear(WIDTH, channels, bias=False)
        nn.init.zeros_(self.widen.weight)

    def forward(self, grid: Tensor) -> Tensor:
        scale = (grid.shape[1] * grid.shape[2]) ** 0.5  # the grid has length 1
        change = self.layers(self.narrow(grid * scale) + self.places)
        return grid + self.widen(functional.layer_norm(change, (WIDTH,))) / scale
