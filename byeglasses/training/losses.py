"""The objective of section 3.2, as named and unweighted terms. Pictures are in [-1, 1]."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from byeglasses.errors import UserError
from byeglasses.networks.patchgan import patchgan
from byeglasses.settings import VARIANTS, Lambdas, Train
from byeglasses.synthesis.pairs import Pairs


@dataclass(frozen=True)
class Outcome:
    """A batch and what the generator made of it."""

    x: Tensor  # with glasses
    y: Tensor  # bare
    fake: Tensor  # the paper's y-hat
    logits: Tensor | None  # its m-hat, before the sigmoid
    pairs: Pairs

    @property
    def glasses(self) -> Tensor:
        return self.pairs.masks[:, :1]


def weights_of(settings: Train) -> dict[str, float]:
    """Equation 8's lambdas, for the terms that are in use."""
    assert isinstance(settings.lambdas, Lambdas), "the pipeline puts the search's winner in"
    dropped = VARIANTS[settings.variant].without
    weights = {
        name: value for name, value in asdict(settings.lambdas).items() if value and name not in dropped
    }
    if not weights:
        raise UserError(f"train.lambdas: every term that variant {settings.variant} uses is zero.")
    return weights


def total(terms: Mapping[str, Tensor], weights: Mapping[str, float]) -> Tensor:
    """Equation 8."""
    return torch.stack([weights[name] * term for name, term in terms.items()]).sum()


class Critic(nn.Module):
    """One discriminator and its two losses.

    ByeGlassesGAN's sees the output alone, whole or under the glasses mask, with least squares.
    pix2pix's sees input and output together, with cross-entropy.
    """

    def __init__(self, width: int, local: bool, pix2pix: bool) -> None:
        super().__init__()
        self.network, self._local, self._pix2pix = patchgan(6 if pix2pix else 3, width), local, pix2pix

    def own_loss(self, outcome: Outcome) -> Tensor:
        """Equation 3."""
        views = [self._view(picture, outcome) for picture in (outcome.y, outcome.fake.detach())]
        real, fake = self.network(torch.cat(views)).chunk(2)
        return self._miss(real, 1) + self._miss(fake, 0)

    def generator_loss(self, outcome: Outcome) -> Tensor:
        """Equation 4."""
        return self._miss(self.network(self._view(outcome.fake, outcome)), 1)

    def _view(self, picture: Tensor, outcome: Outcome) -> Tensor:
        if self._pix2pix:
            return torch.cat([outcome.x, picture], 1)
        return picture * outcome.glasses if self._local else picture

    def _miss(self, scores: Tensor, target: float) -> Tensor:
        distance = F.binary_cross_entropy_with_logits if self._pix2pix else F.mse_loss
        return distance(scores.float(), torch.full_like(scores, target, dtype=torch.float32))


def build_critics(settings: Train) -> dict[str, Critic]:
    pix2pix = VARIANTS[settings.variant].generator == "pix2pix"
    used = [name for name in weights_of(settings) if name in ("gan_global", "gan_local")]
    return {name: Critic(settings.critic_width, name == "gan_local", pix2pix) for name in used}


def l1_global(outcome: Outcome) -> Tensor:
    """Equation 5."""
    return F.l1_loss(outcome.fake, outcome.y)


def l1_local(outcome: Outcome) -> Tensor:
    """Equation 5 under the glasses mask. As written there, the mean is over all pixels."""
    return ((outcome.fake - outcome.y).abs() * outcome.glasses).mean()


def segmentation(outcome: Outcome) -> Tensor:
    """Equation 6."""
    assert outcome.logits is not None
    masks = outcome.pairs.masks[:, : outcome.logits.shape[1]]
    return F.binary_cross_entropy_with_logits(outcome.logits.float(), masks)


Term = Callable[[Outcome], Tensor]

# The terms that need no network, by their names in `Lambdas`.
PLAIN_TERMS: dict[str, Term] = {"l1_global": l1_global, "l1_local": l1_local, "segmentation": segmentation}
