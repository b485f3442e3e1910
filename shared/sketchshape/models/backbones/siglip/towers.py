"""SigLIP's text tower, and its image tower for pictures of any multiple of 64 pixels."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn
from torch.nn import functional

from sketchshape.api.errors import SetupError
from sketchshape.models.backbones.interface import GRID_SIDE

M = TypeVar("M", bound=nn.Module)
PATCH, WIDTH, HEADS, LAYERS, HIDDEN, EPSILON = 16, 768, 12, 12, 3072, 1e-6
PIECES, TOKENS = 32_000, 64  # of the tokeniser's vocabulary, and of every padded text


def _attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    query, key, value = (x.unflatten(-1, (HEADS, -1)).transpose(1, 2) for x in (query, key, value))
    return functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)


class FeedForward(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH, EPSILON)
        self.fc1 = nn.Linear(WIDTH, HIDDEN)
        self.fc2 = nn.Linear(HIDDEN, WIDTH)

    def forward(self, tokens: Tensor) -> Tensor:
        return tokens + self.fc2(functional.gelu(self.fc1(self.norm(tokens)), approximate="tanh"))


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH, EPSILON)
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH)
        self.out = nn.Linear(WIDTH, WIDTH)
        self.mlp = FeedForward()

    def forward(self, tokens: Tensor) -> Tensor:
        return self.mlp(tokens + self.out(_attend(*self.qkv(self.norm(tokens)).chunk(3, dim=-1))))


class AttentionPool(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH, EPSILON)
        self.query = nn.Parameter(torch.empty(1, 1, WIDTH))
        self.kv = nn.Linear(WIDTH, 2 * WIDTH)
        self.out = nn.Linear(WIDTH, WIDTH)
        self.mlp = FeedForward()

    def forward(self, tokens: Tensor) -> Tensor:
        query = self.query.expand(tokens.shape[0], -1, -1)
        return self.mlp(self.out(_attend(query, *self.kv(self.norm(tokens)).chunk(2, dim=-1))))[:, 0]


class Siglip(nn.Module):
    """Pictures (N, size, size) from 0 to 1 → descriptors (N, 17, 768).

    Row 0 is SigLIP's embedding, which says what is shown. The other rows are a 4 × 4 grid of an inner
    block's tokens, which say where.
    """

    def __init__(self, size: int, grid_layer: int) -> None:
        super().__init__()
        self.side, self.grid_layer = size // PATCH, grid_layer
        self.patches = nn.Linear(PATCH * PATCH, WIDTH)
        self.positions = nn.Parameter(torch.empty(self.side**2, WIDTH))
        self.blocks = nn.ModuleList(Block() for _ in range(LAYERS))
        self.pool = AttentionPool()

    def forward(self, pictures: Tensor) -> Tensor:
        return self.describe(pictures)[0]

    def describe(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """The descriptors, and the inner block's normalised tokens (N, patches, 768)."""
        span, (tokens, grid) = self.side // GRID_SIDE, self.tokens(pictures)
        cells = grid.reshape(-1, GRID_SIDE, span, GRID_SIDE, span, WIDTH)
        return torch.cat([self.pool(tokens)[:, None], cells.mean(dim=(2, 4)).flatten(1, 2)], dim=1), grid

    def tokens(self, pictures: Tensor, shifts: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The last block's, and the inner block's, normalised. `shifts` are added to the positions."""
        row = self.patches.in_features // PATCH  # of a patch, in grey or in colour
        patches = (pictures * 2 - 1).reshape(-1, self.side, PATCH, self.side, row).transpose(2, 3)
        positions = self.positions if shifts is None else self.positions + shifts
        tokens = grid = self.patches(patches.reshape(-1, self.side**2, PATCH * row)) + positions
        for layer, block in enumerate(self.blocks, start=1):
            tokens = block(tokens)
            if layer == self.grid_layer:
                grid = tokens
        return tokens, functional.layer_norm(grid, (WIDTH,))


class SiglipText(nn.Module):
    """Token numbers (N, 64) → embeddings (N, 768)."""

    def __init__(self) -> None:
        super().__init__()
        self.pieces = nn.Parameter(torch.empty(PIECES, WIDTH))
        self.positions = nn.Parameter(torch.empty(TOKENS, WIDTH))
        self.blocks = nn.Sequential(*(Block() for _ in range(LAYERS)))
        self.norm = nn.LayerNorm(WIDTH, EPSILON)
        self.head = nn.Linear(WIDTH, WIDTH)

    def forward(self, numbers: Tensor) -> Tensor:
        return self.head(self.norm(self.blocks(functional.embedding(numbers, self.pieces) + self.positions)[:, -1]))


class _Tower:
    """One tower of the publisher's `model.safetensors`, and the tensors taken from it under our names."""

    def __init__(self, checkpoint: Path, prefix: str) -> None:
        try:
            with safe_open(checkpoint, "pt") as file:
                names = (name for name in file.keys() if name.startswith(prefix))  # noqa: SIM118
                self.published = {name.removeprefix(prefix): file.get_tensor(name) for name in names}
        except SafetensorError:
            raise SetupError(f"{checkpoint.resolve()} is damaged; delete it, and it is downloaded again") from None
        self.weights: dict[str, Tensor] = {}
        for layer in range(LAYERS):
            ours, theirs = f"blocks.{layer}", f"encoder.layers.{layer}"
            self.take(f"{ours}.norm", f"{theirs}.layer_norm1")
            self.take(f"{ours}.qkv", *(f"{theirs}.self_attn.{part}_proj" for part in "qkv"))
            self.take(f"{ours}.out", f"{theirs}.self_attn.out_proj")
            self.take(f"{ours}.mlp.norm", f"{theirs}.layer_norm2")
            self.take(f"{ours}.mlp.fc1", f"{theirs}.mlp.fc1")
            self.take(f"{ours}.mlp.fc2", f"{theirs}.mlp.fc2")

    def take(self, name: str, *sources: str) -> None:
        for part in ("weight", "bias"):
            tensors = [self.published[f"{source}.{part}"] for source in sources]
            self.weights[f"{name}.{part}"] = torch.cat(tensors) if len(tensors) > 1 else tensors[0]

    def frozen(self, make: Callable[[], M]) -> M:
        with torch.device("meta"):
            network = make()
        network.load_state_dict(self.weights, assign=True)
        return network.eval().requires_grad_(False)


def load_siglip_text(checkpoint: Path) -> SiglipText:
    tower = _Tower(checkpoint, "text_model.")
    tower.take("norm", "final_layer_norm")
    tower.take("head", "head")
    tower.weights["pieces"] = tower.published["embeddings.token_embedding.weight"]
    tower.weights["positions"] = tower.published["embeddings.position_embedding.weight"]
    return tower.frozen(SiglipText)


def colour_patches(checkpoint: Path) -> nn.Linear:
    """The image tower's first layer, for patches whose pixels each have red, green and blue."""
    layer, prefix = nn.Linear(3 * PATCH * PATCH, WIDTH), "vision_model.embeddings.patch_embedding."
    with safe_open(checkpoint, "pt") as file:
        weight, bias = file.get_tensor(f"{prefix}weight"), file.get_tensor(f"{prefix}bias")
    layer.load_state_dict({"weight": weight.permute(0, 2, 3, 1).flatten(1), "bias": bias})
    return layer.requires_grad_(False)


def load_siglip(checkpoint: Path, size: int, grid_layer: int) -> Siglip:
    tower, side = _Tower(checkpoint, "vision_model."), size // PATCH
    published, weights, take = tower.published, tower.weights, tower.take
    take("pool.norm", "post_layernorm")
    take("pool.out", "head.attention.out_proj")
    take("pool.mlp.norm", "head.layernorm")
    take("pool.mlp.fc1", "head.mlp.fc1")
    take("pool.mlp.fc2", "head.mlp.fc2")
    take("patches", "embeddings.patch_embedding")
    weights["patches.weight"] = weights["patches.weight"].sum(dim=1).flatten(1)  # three equal channels
    projection, bias = published["head.attention.in_proj_weight"], published["head.attention.in_proj_bias"]
    weights["pool.query"] = functional.linear(published["head.probe"], projection[:WIDTH], bias[:WIDTH])
    weights["pool.kv.weight"], weights["pool.kv.bias"] = projection[WIDTH:], bias[WIDTH:]
    positions = published["embeddings.position_embedding.weight"].T.unflatten(1, (14, 14))[None]
    positions = functional.interpolate(positions, (side, side), mode="bicubic")
    weights["positions"] = positions[0].flatten(1).T.contiguous()
    return tower.frozen(lambda: Siglip(size, grid_layer))
