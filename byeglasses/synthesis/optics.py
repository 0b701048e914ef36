"""What glasses do to the face behind them. Pictures are (N, C, H, W) in [0, 1]."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from byeglasses.synthesis.dice import Dice

MASK_LEVEL = 0.15  # opacity from which a pixel counts as glasses


@dataclass(frozen=True)
class Worn:
    """Glasses in place on a face, with each pixel's position in eye distances from between the eyes."""

    colour: Tensor  # times opacity
    opacity: Tensor
    lens: Tensor
    x: Tensor
    y: Tensor
    eye_distance: Tensor  # in pixels

    @property
    def from_eye(self) -> Tensor:
        """Horizontal distance from the nearer eye, positive to the right."""
        return self.x - 0.5 * self.x.sign()


def coverage(worn: Worn) -> Tensor:
    """The glasses mask: frame and lenses."""
    return worn.opacity + worn.lens > MASK_LEVEL


def pixel_grid(like: Tensor) -> tuple[Tensor, Tensor]:
    height, width = like.shape[2:]
    return torch.arange(width, device=like.device), torch.arange(height, device=like.device)[:, None]


def sample(pictures: Tensor, x: Tensor, y: Tensor, outside: str = "border") -> Tensor:
    """Read `pictures` at pixel positions (N, 1, H, W)."""
    height, width = pictures.shape[2:]
    grid = torch.stack(torch.broadcast_tensors((2 * x + 1) / width - 1, (2 * y + 1) / height - 1), -1)
    return F.grid_sample(pictures, grid[:, 0], padding_mode=outside, align_corners=False)


def refract(face: Tensor, worn: Worn, dice: Dice) -> Tensor:
    """Most lenses shrink what is behind them, above all at the outer side, where the cheek steps inwards."""
    power = dice.uniform(-0.02, 0.05) * dice.chance(0.7) * worn.eye_distance
    outer = 1 + dice.uniform(0, 40) * (worn.x.abs() - 0.72).clamp(0, 0.25)
    columns, rows = pixel_grid(face)
    return torch.lerp(
        face, sample(face, columns + power * outer * worn.from_eye, rows + power * worn.y), worn.lens
    )


def tint(worn: Worn, dice: Dice) -> Tensor:
    """The light that gets through. Every lens takes a little, and a dyed one more, above all at the top."""
    density = dice.uniform(0, 0.12) + dice.chance(0.22) * dice.uniform(0.3, 1.8) ** 2
    hue = 1 + dice.uniform(-0.3, 0.3, channels=3) * dice.uniform()
    gradient = (1 - dice.uniform(0, 1.5) * worn.y).clamp(min=0.2)
    return torch.exp(-density * hue * (gradient * worn.lens))


def glare(picture: Tensor, worn: Worn, dice: Dice) -> Tensor:
    """A veil and semi-transparent spots, from soft discs to windows, alike on both lenses."""
    x, y, from_eye = (values[..., ::2, ::2] for values in (worn.x, worn.y, worn.from_eye))  # for speed
    scene = picture[:, 1:2, ::2, ::2].flip(2).roll(x.shape[3] // 2, 3)  # stands in for a reflected room
    light = (
        dice.chance(0.4) * dice.uniform(0, 0.12) + dice.chance(0.3) * dice.uniform(0, 0.4) * scene.square()
    )
    stronger = 1 + dice.uniform(-0.9, 0.9) * x.sign()
    for _ in range(3):
        u, v = from_eye - dice.uniform(-0.35, 0.35), y - dice.uniform(-0.25, 0.3)
        u, v = (u + dice.uniform(-0.7, 0.7) * v) / dice.uniform(0.03, 0.22), v / dice.uniform(0.02, 0.14)
        radius = torch.lerp(torch.hypot(u, v), torch.maximum(u.abs(), v.abs()), dice.uniform())
        spot = torch.sigmoid((1 - radius) * dice.uniform(1.5, 9))
        light = light + spot * stronger * dice.chance(0.2) * dice.uniform(0.1, 0.7)
    colour = 1 - dice.uniform(0, 0.45, channels=3) * dice.uniform()
    light = F.interpolate(light.clamp(max=0.9), scale_factor=2, mode="bilinear")
    return torch.lerp(picture, colour, light * worn.lens)


def shadow(face: Tensor, worn: Worn, dice: Dice) -> Tensor:
    """The frame's shadow, cast down the face."""
    across, down = (dice.uniform(*limits) * worn.eye_distance for limits in ((-0.05, 0.05), (0.01, 0.16)))
    cast = _spread(worn.opacity, dice.uniform(0.012, 0.06) * worn.eye_distance, across, down)
    return face * (1 - cast * (dice.uniform(0, 0.55) * dice.chance(0.8)))


def fringes(face: Tensor, worn: Worn, dice: Dice) -> Tensor:
    """Skin beside a real frame is seldom its true colour: it is shaded, or lit by the edge of the lens."""
    near = _spread(worn.opacity, dice.uniform(0.012, 0.05) * worn.eye_distance)
    edge = (
        dice.uniform(-0.5, 0.4) + dice.uniform(-1.5, 1.5) * worn.y + dice.uniform(-0.8, 0.8) * worn.from_eye
    )
    return face * (1 + near * (dice.uniform(-0.5, 0.25) + edge * worn.lens) * dice.chance(0.8)).clamp(min=0.3)


def _spread(layer: Tensor, sigma: Tensor, across: Tensor | float = 0, down: Tensor | float = 0) -> Tensor:
    """Blur and shift each picture by its own amounts."""

    def weights(index: Tensor, shift: Tensor | float) -> Tensor:
        apart = (index[:, None] - index - shift / 2) / (sigma / 2)
        return (-0.5 * apart.square()).clamp(min=-30).softmax(3)

    half = F.interpolate(layer, scale_factor=0.5, mode="bilinear")  # for speed
    columns, rows = pixel_grid(half)
    spread = weights(rows[:, 0], down) @ half @ weights(columns, across).mT
    return F.interpolate(spread, scale_factor=2, mode="bilinear")
