"""Grad-CAM (Selvaraju et al. 2017) on dlib's recognizer, as in the ROF paper's figure 3."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np
import torch
from torch.nn import functional as F

from byeglasses.evaluation.scorer import Photo, Scorer, unedited
from byeglasses.faces.geometry import DLIB_CHIP
from byeglasses.faces.photos import Pixels
from byeglasses.faces.sheets import labelled, sheet
from byeglasses.networks.dlib_resnet import DlibResNet
from byeglasses.networks.tensors import to_tensor

_PEOPLE = 8
_LAYER = 2  # 8 by 8, the last that is fine enough to tell the eyes from the mouth


def gradcam_sheet(
    scorer: Scorer, gallery: Sequence[Photo], sets: Mapping[str, Sequence[Photo]]
) -> Pixels | None:
    """A row for each set of probes: what makes each face like its person's gallery photo."""
    firsts = [{photo.person: photo for photo in reversed(photos)} for photos in (gallery, *sets.values())]
    people = sorted(set.intersection(*map(set, firsts)))[:_PEOPLE]
    if len(people) < 2:
        return None
    network = DlibResNet()
    references, *rows = (_chips(scorer, [first[person] for person in people]) for first in firsts)
    # Less their mean, which every face shares.
    identities = network(to_tensor(references))
    identities = identities - identities.mean(0)
    maps = {name: heat_maps(network, chips, identities) for name, chips in zip(sets, rows, strict=True)}
    return labelled(
        {name: sheet([[*map(_overlay, row, maps[name])]]) for name, row in zip(sets, rows, strict=True)}
    )


def heat_maps(network: DlibResNet, chips: Sequence[Pixels], targets: torch.Tensor) -> np.ndarray:
    """(N, 150, 150) in [0, 1]: the evidence that each chip's embedding lies along its target."""
    *features, embeddings = network.stages(to_tensor(chips).requires_grad_())
    (gradients,) = torch.autograd.grad((embeddings * targets).sum(), features[_LAYER])
    evidence = (gradients.mean((2, 3), keepdim=True) * features[_LAYER].detach()).sum(1, keepdim=True).relu()
    maps = F.interpolate(evidence, chips[0].shape[:2], mode="bicubic")[:, 0].relu()
    return (maps / maps.amax((1, 2), keepdim=True).clamp(min=1e-12)).numpy()


def _chips(scorer: Scorer, photos: Sequence[Photo]) -> list[Pixels]:
    pictures = unedited(photos)
    faces = scorer.locate(photos, pictures, refined=True)
    return [
        cv2.resize(picture, (DLIB_CHIP.width, DLIB_CHIP.height))
        if face is None
        else DLIB_CHIP.crop(picture, face)
        for picture, face in zip(pictures, faces, strict=True)
    ]


def _overlay(chip: Pixels, heat: np.ndarray) -> Pixels:
    colours = cv2.applyColorMap((heat * 255).astype(np.uint8), cv2.COLORMAP_TURBO)
    return cv2.addWeighted(chip, 0.55, cv2.cvtColor(colours, cv2.COLOR_BGR2RGB), 0.45, 0)
