"""One training step: render, generate, update the discriminators, update the generator."""

import copy
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from byeglasses.faces.geometry import DLIB_CHIP
from byeglasses.networks.dlib_resnet import DlibResNet
from byeglasses.networks.generators import build_generator, start_from
from byeglasses.networks.tensors import half_type
from byeglasses.settings import Train, optional_path
from byeglasses.synthesis.pairs import Renderer
from byeglasses.training import losses
from byeglasses.training.identity import IdentityLoss
from byeglasses.training.losses import Outcome


class Trainer:
    """Everything random follows from the seed and the step, so resuming needs no saved random state."""

    def __init__(self, settings: Train, render: Renderer, recipes: np.ndarray, device: torch.device) -> None:
        self.settings, self.device, self.step = settings, device, 0
        self._render, self._recipes = render, recipes
        self.weights = losses.weights_of(settings)

        torch.manual_seed(settings.seed)
        self.generator = build_generator(settings).to(device)
        if start := optional_path(settings.init):
            start_from(self.generator, start)
        self.averaged = copy.deepcopy(self.generator).eval() if settings.average else self.generator
        self._critics = losses.build_critics(settings)
        self.critics = nn.ModuleDict(self._critics).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

        self._terms = losses.PLAIN_TERMS | {
            name: critic.generator_loss for name, critic in self._critics.items()
        }
        if "identity" in self.weights:
            identity = IdentityLoss(DlibResNet(), DLIB_CHIP, render.window, settings.identity_share).to(
                device
            )
            self._terms["identity"] = lambda outcome: identity(outcome.fake, outcome.y, outcome.pairs.faces)

        betas = settings.beta1, settings.beta2
        self._generator_adam, self._critic_adam = (
            torch.optim.Adam(
                [{"params": list(network.parameters())}], settings.learning_rate, betas, fused=True
            )
            for network in (self.generator, self.critics)
        )
        half = half_type(device) if settings.mixed_precision else None
        self._precision = torch.autocast(device.type, half, enabled=half is not None)
        self._scaler = torch.GradScaler(device.type, enabled=half == torch.float16)  # bf16 needs no scaling

    def train_step(self) -> dict[str, Tensor]:
        """Return every loss term, unweighted and still on the device."""
        torch.manual_seed(self.settings.seed << 32 | self.step)  # for pix2pix's dropout
        outcome = self.generate()
        self.critics.requires_grad_(True)
        with self._precision:
            own = {f"critic_{name}": critic.own_loss(outcome) for name, critic in self._critics.items()}
        if own:
            self._descend(self._critic_adam, torch.stack(list(own.values())).sum())

        self.critics.requires_grad_(False)
        terms = self.terms(outcome)
        total = losses.total(terms, self.weights)
        self._descend(self._generator_adam, total)
        self._scaler.update()
        self.step += 1
        self._average()
        return {name: value.detach() for name, value in (terms | own | {"total": total}).items()}

    def generate(self) -> Outcome:
        """Run the generator on this step's batch."""
        positions = np.arange(self.settings.batch) + self.step * self.settings.batch
        epochs, places = np.divmod(positions, len(self._recipes))
        order = [
            _shuffled(len(self._recipes), self.settings.seed, e)[p]
            for e, p in zip(epochs, places, strict=True)
        ]
        pairs = self._render(self._recipes[order])
        x, y = pairs.with_glasses * 2 - 1, pairs.bare * 2 - 1
        with self._precision:
            return Outcome(x, y, *self.generator(x), pairs)

    def terms(self, outcome: Outcome) -> dict[str, Tensor]:
        with self._precision:
            return {name: self._terms[name](outcome) for name in self.weights}

    def state_dict(self) -> dict[str, Any]:
        return {"step": self.step} | {name: part.state_dict() for name, part in self._parts().items()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.step = state["step"]
        for name, part in self._parts().items():
            if state[name]:  # the loss scale is empty when the last device needed none
                part.load_state_dict(state[name])

    def _parts(self) -> dict[str, Any]:
        return {
            "generator": self.generator,
            "averaged": self.averaged,
            "critics": self.critics,
            "generator_adam": self._generator_adam,
            "critic_adam": self._critic_adam,
            "scaler": self._scaler,
        }

    def _descend(self, optimizer: torch.optim.Optimizer, loss: Tensor) -> None:
        self._scaler.scale(loss).backward()
        self._scaler.step(optimizer)
        optimizer.zero_grad()

    @torch.no_grad()
    def _average(self) -> None:
        """Averaging does the work of a decaying rate, yet lets a finished run carry on."""
        if self.averaged is not self.generator:
            decay = min(self.settings.average, self.step / (self.step + 9))  # forget the first steps quickly
            torch._foreach_lerp_(
                list(self.averaged.parameters()), list(self.generator.parameters()), 1 - decay
            )
            for mine, theirs in zip(self.averaged.buffers(), self.generator.buffers(), strict=True):
                mine.copy_(theirs)


@lru_cache(maxsize=2)
def _shuffled(count: int, seed: int, epoch: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch]).permutation(count)
