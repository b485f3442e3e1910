"""The VAE's decoder, which only training needs."""

from torch import Tensor, nn


class Decoder(nn.Module):
    """Transposed convolutions from latents (N, D) to pictures (N, size, size) between −1 and 1."""

    def __init__(self, latent_size: int, size: int, width: int) -> None:
        super().__init__()
        side = 7 if size % 7 == 0 else 4
        self.layers = nn.Sequential(nn.ConvTranspose2d(latent_size, width, side, bias=False))
        while side < size:
            side, narrower = 2 * side, max(width // 2, 8) if 2 * side < size else 1
            self.layers.extend([nn.BatchNorm2d(width), nn.ReLU(), nn.ConvTranspose2d(width, narrower, 4, 2, 1)])
            width = narrower
        self.layers.append(nn.Tanh())

    def forward(self, latents: Tensor) -> Tensor:
        return self.layers(latents[:, :, None, None])[:, 0]
