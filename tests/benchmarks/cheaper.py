"""Stand-ins for SigLIP that do less work: one that merges tokens, and a distilled student."""

import torch
from torch import nn
from torch.nn import functional

from sketchshape.models.config import GRID_SIDE
from sketchshape.models.siglip import GRID_LAYER, HEADS, PATCH, WIDTH

EPOCHS, BATCH, LEARNING_RATE = 3, 16, 2e-4


def embed_patches(siglip, pictures):
    side = siglip.side
    patches = (pictures * 2 - 1).reshape(-1, side, PATCH, side, PATCH).transpose(2, 3)
    return siglip.patches(patches.reshape(-1, side**2, PATCH**2)) + siglip.positions


def descriptors(siglip, last, inner):
    span = siglip.side // GRID_SIDE
    cells = functional.layer_norm(inner, (WIDTH,)).reshape(-1, GRID_SIDE, span, GRID_SIDE, span, WIDTH)
    return torch.cat([siglip.pool(last)[:, None], cells.mean(dim=(2, 4)).flatten(1, 2)], dim=1)


def merges(keys, count):
    """(N, tokens − count, tokens), with a 1 for where each token goes: `count` even ones join their nearest odd one."""
    keys = functional.normalize(keys, dim=2)
    likeness, partner = (keys[:, ::2] @ keys[:, 1::2].mT).max(dim=2)
    rank, kept = likeness.argsort(dim=1).argsort(dim=1), likeness.shape[1] - count
    even, odd = torch.where(rank < kept, rank, kept + partner), kept + torch.arange(partner.shape[1]).expand_as(partner)
    goes_to = torch.stack([even, odd], dim=2).flatten(1)
    return (goes_to[:, None] == torch.arange(keys.shape[1] - count)[:, None]).float()


class Merging(nn.Module):
    """Token merging (Bolya et al.): each block merges `count` tokens, and attention weighs a token by its size."""

    def __init__(self, siglip, count):
        super().__init__()
        self.siglip, self.blocks, self.count = siglip, siglip.blocks, count

    def forward(self, pictures):
        tokens = embed_patches(self.siglip, pictures)
        holder = torch.eye(tokens.shape[1]).expand(tokens.shape[0], -1, -1)  # (N, tokens, patches)
        for layer, block in enumerate(self.blocks, start=1):
            sizes = holder.sum(dim=2, keepdim=True)
            query, key, value = block.qkv(block.norm(tokens)).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
            attended = functional.scaled_dot_product_attention(query, key, value, sizes.log().mT[:, None])
            tokens = tokens + block.out(attended.transpose(1, 2).flatten(2))
            merge = merges(key.mean(dim=1), self.count)
            tokens, holder = block.mlp(merge @ (tokens * sizes) / (merge @ sizes)), merge @ holder
            if layer == GRID_LAYER:
                inner = holder.mT @ tokens
        return descriptors(self.siglip, holder.mT @ tokens, inner)


class Student(nn.Module):
    """SigLIP's first blocks. The last of them and the pool learn to give what all twelve do."""

    def __init__(self, siglip, depth):
        super().__init__()
        siglip.blocks = self.blocks = siglip.blocks[:depth]
        self.siglip = siglip

    def frozen(self, pictures):
        return nn.Sequential(*self.blocks[:-1])(embed_patches(self.siglip, pictures))

    def learned(self, tokens):
        return descriptors(self.siglip, *[self.blocks[-1](tokens)] * 2)

    def forward(self, pictures):
        return self.learned(self.frozen(pictures))

    def distil(self, pictures, wanted):
        tokens = torch.cat([self.frozen(batch) for batch in pictures.split(BATCH)])
        learning = nn.ModuleList([self.blocks[-1], self.siglip.pool]).requires_grad_()
        optimiser, spread = torch.optim.AdamW(learning.parameters(), fused=True), wanted.var(dim=0).mean(dim=1)
        random = torch.Generator().manual_seed(0)
        batches = [rows for _ in range(EPOCHS) for rows in torch.randperm(len(tokens), generator=random).split(BATCH)]
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, len(batches), pct_start=0.1)
        for rows in batches:
            error = (self.learned(tokens[rows]) - wanted[rows]).square().mean(dim=(0, 2)) / spread
            (error[0] + error[1:].mean()).backward()
            optimiser.step(), schedule.step(), optimiser.zero_grad()
        return self.requires_grad_(False)
