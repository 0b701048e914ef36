"""The objective of section 3.2, as named and unweighted terms. Pictures are in [-1, 1]."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from byeglasses.errors import UserError
from byeglasses.networks.patchgan import patchgan
from byeglasses.settings import VARIANTS, Lambdas, Train
from byeglasses.training.feed import Batch


@dataclass(frozen=True)
class Outcome:
    """A batch and what the generator made of it."""

    x: Tensor  # with glasses
    y: Tensor  # bare
    fake: Tensor  # the paper's y-hat
    logits: dict[str, Tensor]  # its m-hat, before the sigmoid, by the mask's name
    batch: Batch
    real: tuple[Tensor, Tensor] | None = None  # for `gan_real`: bare photos, and results on real glasses

    @property
    def glasses(self) -> Tensor:
        return self.batch.pairs.masks["glasses"]


def weights_of(settings: Train) -> dict[str, float]:
    """Equation 8's lambdas, for the terms that are in use."""
    assert isinstance(settings.lambdas, Lambdas), "the pipeline puts the search's winner in"
    variant = VARIANTS[settings.variant]
    dropped = variant.without + (() if variant.masks else ("segmentation", "segmentation_real"))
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
    pix2pix's sees input and output together, with cross-entropy. Ours, `gan_real`, sees the results
    on photos of real glasses, which no synthetic pair can speak for.
    """

    def __init__(self, width: int, term: str, pix2pix: bool) -> None:
        super().__init__()
        self._term, self._pix2pix = term, pix2pix and term == "gan_global"
        self.network = patchgan(6 if self._pix2pix else 3, width)

    def own_loss(self, outcome: Outcome) -> Tensor:
        """Equation 3."""
        views = [self._view(picture.detach(), outcome) for picture in self._pictures(outcome)]
        real, fake = self.network(torch.cat(views)).chunk(2)
        return self._miss(real, 1) + self._miss(fake, 0)

    def generator_loss(self, outcome: Outcome) -> Tensor:
        """Equation 4."""
        return self._miss(self.network(self._view(self._pictures(outcome)[1], outcome)), 1)

    def _pictures(self, outcome: Outcome) -> tuple[Tensor, Tensor]:
        return outcome.real if outcome.real and self._term == "gan_real" else (outcome.y, outcome.fake)

    def _view(self, picture: Tensor, outcome: Outcome) -> Tensor:
        if self._pix2pix:
            return torch.cat([outcome.x, picture], 1)
        return picture * outcome.glasses if self._term == "gan_local" else picture

    def _miss(self, scores: Tensor, target: float) -> Tensor:
        distance = F.binary_cross_entropy_with_logits if self._pix2pix else F.mse_loss
        return distance(scores.float(), torch.full_like(scores, target, dtype=torch.float32))


def build_critics(settings: Train) -> dict[str, Critic]:
    pix2pix = VARIANTS[settings.variant].generator == "pix2pix"
    used = [name for name in weights_of(settings) if name.startswith("gan_")]
    return {name: Critic(settings.critic_width, name, pix2pix) for name in used}


def l1_global(outcome: Outcome) -> Tensor:
    """Equation 5."""
    return F.l1_loss(outcome.fake, outcome.y)


def l1_local(outcome: Outcome) -> Tensor:
    """Equation 5 under the glasses mask. As written there, the mean is over all pixels."""
    return ((outcome.fake - outcome.y).abs() * outcome.glasses).mean()


def segmentation(outcome: Outcome) -> Tensor:
    """Equation 6."""
    misses = [
        F.binary_cross_entropy_with_logits(logits.float(), outcome.batch.pairs.masks[name])
        for name, logits in outcome.logits.items()
    ]
    return torch.stack(misses).mean()


def segmentation_real(logits: Mapping[str, Tensor], masks: Mapping[str, Tensor]) -> Tensor:
    """Equation 6 on real glasses. A cut-out misses the faint parts of a frame, so its gaps count for less."""
    misses = [
        F.binary_cross_entropy_with_logits(logits[name].float(), mask, mask.lerp(torch.ones_like(mask), 0.4))
        for name, mask in masks.items()
        if name in logits
    ]
    return torch.stack(misses).mean()


Term = Callable[[Outcome], Tensor]

# The terms that need no network, by their names in `Lambdas`.
PLAIN_TERMS: dict[str, Term] = {term.__name__: term for term in (l1_global, l1_local, segmentation)}
