"""SigLIP's blocks in eight bits, for ONNX Runtime.

Activations get a scale for each token. One scale for the whole tensor, as in the usual dynamic
quantisation, loses too much to a few outlier tokens, and would make an embedding depend on what else
is in its batch.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.onnx.ops import symbolic

from sketchshape.models.backbones.siglip.student import Student
from sketchshape.models.backbones.siglip.towers import HEADS, WIDTH, AttentionPool, Siglip, SiglipText

GELU_MINIMUM = -0.1701
GELU_ZERO = 24  # the level that stands for 0 after a GELU, which has little below it


class Int8Linear(nn.Module):
    """Stands in for a linear layer during export; it computes nothing in torch."""

    weight: Tensor
    scale: Tensor
    zero: Tensor

    def __init__(self, linear: nn.Linear, after_gelu: bool) -> None:
        super().__init__()
        # Without VNNI, x86 adds neighbouring products in 16 bits. Pairs within 128 cannot overflow that.
        pairs = linear.weight.unflatten(1, (-1, 2))
        scale = torch.maximum(pairs.abs().amax(dim=2), pairs.sum(dim=2).abs()).amax(dim=1) / 127
        self.after_gelu = after_gelu
        self.bias = linear.bias
        self.register_buffer("weight", (linear.weight / scale[:, None]).round().T.contiguous().to(torch.int8))
        self.register_buffer("scale", scale)
        self.register_buffer("zero", torch.tensor(GELU_ZERO if after_gelu else 128, dtype=torch.uint8))

    def forward(self, tokens: Tensor) -> Tensor:
        highest = tokens.amax(dim=-1, keepdim=True)
        if self.after_gelu:
            step = (highest / (255 - GELU_ZERO)).clamp(min=-GELU_MINIMUM / GELU_ZERO)
        else:
            step = torch.maximum(highest, -tokens.amin(dim=-1, keepdim=True)) / 127
        one = torch.tensor(1.0)
        levels = symbolic("::QuantizeLinear", (tokens / step, one, self.zero), dtype=torch.uint8, shape=tokens.shape)
        product = symbolic(
            "com.microsoft::MatMulIntegerToFloat",
            (levels, self.weight, one, self.scale, self.zero),
            dtype=torch.float32,
            shape=(*tokens.shape[:-1], len(self.scale)),
            version=1,
        )
        return product * step + self.bias


class FoldedPool(nn.Module):
    """The attention pool, whose one query lets it weigh the tokens first and project only their means."""

    def __init__(self, pool: AttentionPool) -> None:
        super().__init__()
        self.norm, self.out, self.mlp = pool.norm, pool.out, pool.mlp
        keys, values = pool.kv.weight.detach().view(2, HEADS, -1, WIDTH)
        asking = torch.einsum("hd,hdw->wh", pool.query.detach().view(HEADS, -1), keys) / keys.shape[1] ** 0.5
        self.asking, self.values = (nn.Parameter(each.contiguous(), False) for each in (asking, values.mT))
        self.bias = nn.Parameter(pool.kv.bias.detach()[WIDTH:], False)  # that of the keys would change no weight

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = self.norm(tokens)
        means = (tokens @ self.asking).softmax(dim=1).mT @ tokens
        return self.mlp(self.out((means[:, :, None] @ self.values).flatten(1) + self.bias))


def quantise(network: Siglip | SiglipText | Student, examples: Tensor) -> None:
    """Change the network in place, so that it can be exported but no longer run."""
    tower = network.tower if isinstance(network, Student) else network
    if isinstance(tower, Siglip):
        tower.add_module("pool", FoldedPool(tower.pool))
    blocks = tower.blocks
    normed = [(f"{n}.norm", f"{n}.qkv") for n in range(len(blocks))]
    normed += [(f"{n}.mlp.norm", f"{n}.mlp.fc1") for n in range(len(blocks))]
    moments: dict[nn.Module, tuple[Tensor, Tensor]] = {}

    def measure(norm: nn.Module, _: object, tokens: Tensor) -> None:
        moments[norm] = torch.std_mean(tokens, dim=(0, 1))

    hooks = [blocks.get_submodule(norm).register_forward_hook(measure) for norm, _ in normed]
    network(examples)
    for hook, names in zip(hooks, normed, strict=True):
        hook.remove()
        norm, linear = map(blocks.get_submodule, names)
        assert isinstance(norm, nn.LayerNorm) and isinstance(linear, nn.Linear)
        _level_channels(norm, linear, *moments[norm])
        blocks.set_submodule(names[1], Int8Linear(linear, after_gelu=False))
    for name, layer in list(blocks.named_modules()):
        if isinstance(layer, nn.Linear):
            blocks.set_submodule(name, Int8Linear(layer, after_gelu=name.endswith("fc2")))
    # The exporter keeps hold of the network, and any tensor of the checkpoint keeps all of it in memory.
    for parameter in network.parameters():
        parameter.data = parameter.data.clone()


def _level_channels(norm: nn.LayerNorm, linear: nn.Linear, spread: Tensor, mean: Tensor) -> None:
    """Move each channel's offset and half its scale from the activations to the weights, exactly."""
    scale = (spread / linear.weight.norm(dim=0)).sqrt()
    linear.bias.data = linear.bias + linear.weight @ mean
    linear.weight.data = linear.weight * scale
    norm.weight.data = norm.weight / scale
    norm.bias.data = (norm.bias - mean) / scale


def calibration_pictures(size: int) -> Tensor:
    """Two grey blobs and two scribbles: enough to show which channels run large."""
    noise = torch.randn(4, 1, 6, 6, generator=torch.Generator().manual_seed(0))
    field = functional.interpolate(noise, (size, size), mode="bicubic")[:, 0]
    return torch.cat([torch.where(field[:2] > 0.3, 0.9 - field[:2] / 4, 1), field[2:].abs() > 0.06])
