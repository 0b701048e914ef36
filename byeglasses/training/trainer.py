"""One training step: render, generate, update the discriminators, update the generator."""

import copy
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from byeglasses.networks.extractors import load_extractor
from byeglasses.networks.generators import build_generator, mask_logits, save_generator, start_from
from byeglasses.networks.masks import named_masks
from byeglasses.networks.tensors import half_type
from byeglasses.settings import Train, optional_path
from byeglasses.synthesis.pairs import Renderer
from byeglasses.training import losses
from byeglasses.training.feed import Feed
from byeglasses.training.identity import IdentityLoss
from byeglasses.training.losses import Outcome
from byeglasses.training.optimizers import build_optimizers, learning_rate


class Trainer:
    """Everything random follows from the seed and the step, so resuming needs no saved random state."""

    def __init__(self, settings: Train, render: Renderer, recipes: np.ndarray, device: torch.device) -> None:
        self.settings, self.device, self.step = settings, device, 0
        self.checkpoint_every, self.weights = settings.checkpoint_every, losses.weights_of(settings)
        self.feed = Feed(settings, self.weights, render, recipes)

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
        self._identity = None
        if self.weights.keys() & {"identity", "features"}:
            share, features = settings.identity_share, "features" in self.weights
            self._identity = IdentityLoss(load_extractor(settings), share, features).to(device)

        self._generate = torch.compile(self.generator, dynamic=False) if settings.compile else self.generator
        self._generator_optimizers = build_optimizers(self.generator, settings, settings.optimizer == "muon")
        self._critic_optimizers = build_optimizers(self.critics, settings)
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
            self._descend(self._critic_optimizers, torch.stack(list(own.values())).sum())

        self.critics.requires_grad_(False)
        terms = self.terms(outcome)
        total = losses.total(terms, self.weights)
        self._descend(self._generator_optimizers, total)
        self._scaler.update()
        self.step += 1
        self._average()
        return {name: value.detach() for name, value in (terms | own | {"total": total}).items()}

    def generate(self) -> Outcome:
        """Run the generator on this step's batch."""
        batch = self.feed(self.step)
        x, y = batch.pairs.with_glasses * 2 - 1, batch.pairs.bare * 2 - 1
        with self._precision:
            fake, logits = self._generate(x)
            real = batch.real and (batch.real[0] * 2 - 1, self._generate(batch.real[1] * 2 - 1)[0])
        return Outcome(x, y, fake, named_masks(self.settings, logits), batch, real)

    def terms(self, outcome: Outcome) -> dict[str, Tensor]:
        with self._precision:
            terms = {name: self._terms[name](outcome) for name in self.weights if name in self._terms}
            if self._identity:
                rng = np.random.default_rng([self.step, self.settings.seed])
                terms |= self._identity(outcome.fake - outcome.y, outcome.batch.pairs, rng)
            if outcome.batch.donors:
                photos, masks = outcome.batch.donors
                logits = named_masks(self.settings, mask_logits(self.generator, photos * 2 - 1))
                terms["segmentation_real"] = losses.segmentation_real(logits, masks)
        return {name: terms[name] for name in self.weights}

    def state_dict(self) -> dict[str, Any]:
        return {"step": self.step} | {name: part.state_dict() for name, part in self._parts().items()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.step = state["step"]
        for name, part in self._parts().items():
            if state[name]:  # the loss scale is empty when the last device needed none
                part.load_state_dict(state[name])

    def save_weights(self, path: Path) -> None:
        save_generator(path, self.averaged, self.settings)

    def _parts(self) -> dict[str, Any]:
        return {
            "generator": self.generator,
            "averaged": self.averaged,
            "critics": self.critics,
            **{f"generator_{type(o).__name__}": o for o in self._generator_optimizers},
            **{f"critic_{type(o).__name__}": o for o in self._critic_optimizers},
            "scaler": self._scaler,
        }

    def _descend(self, optimizers: list[torch.optim.Optimizer], loss: Tensor) -> None:
        self._scaler.scale(loss).backward()
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = learning_rate(self.settings, self.step)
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
