"""The optimizers of one network, and their learning rate."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from byeglasses.settings import Train

_WARM_UP = 50


def build_optimizers(network: nn.Module, settings: Train, muon: bool = False) -> list[Optimizer]:
    """Adam. With `muon`, Muon (Jordan et al. 2024) takes the hidden convolutions, and learns them sooner."""
    hidden: list[Tensor] = []
    others: list[Tensor] = []
    for parameter in network.parameters():
        is_hidden = muon and parameter.ndim == 4 and min(parameter.shape[:2]) >= 16
        (hidden if is_hidden else others).append(parameter)
    rate = settings.learning_rate
    adam = torch.optim.Adam([{"params": others}], rate, (settings.beta1, settings.beta2), fused=True)
    if not hidden:
        return [adam]
    matrices = [_as_matrix(kernel) for kernel in hidden]
    return [adam, torch.optim.Muon(matrices, rate, weight_decay=0.05, adjust_lr_fn="match_rms_adamw")]


def learning_rate(settings: Train, step: int) -> float:
    """Constant, or up quickly and then down in a line to a fiftieth at `decay_steps`."""
    if not settings.decay_steps:
        return settings.learning_rate
    return settings.learning_rate * min((step + 1) / _WARM_UP, max(1 - step / settings.decay_steps, 0.02))


def _as_matrix(kernel: Tensor) -> Tensor:
    """torch's Muon takes matrices only: give it a view of the channels-last kernel, and its gradients."""
    matrix = kernel.detach().permute(0, 2, 3, 1).view(len(kernel), -1)
    kernel.register_post_accumulate_grad_hook(partial(_hand_over, matrix))
    return matrix


def _hand_over(matrix: Tensor, kernel: Tensor) -> None:
    assert kernel.grad is not None
    matrix.grad, kernel.grad = kernel.grad.permute(0, 2, 3, 1).reshape_as(matrix), None
