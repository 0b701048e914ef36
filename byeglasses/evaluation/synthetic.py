"""Figures that need the truth, and so only synthetic pairs can give: PSNR, SSIM and mask IoU."""

from collections import defaultdict

import cv2
import numpy as np
import pyarrow as pa
from skimage.metrics import structural_similarity

from byeglasses.faces.geometry import FACE, warp
from byeglasses.faces.photos import Pixels, decode
from byeglasses.removal.eraser import Eraser
from byeglasses.tables import each_row


def score(pairs: pa.Table, eraser: Eraser) -> dict[str, float]:
    """Means over the validation pairs. PSNR and SSIM are taken inside the glasses mask."""
    found = defaultdict(list)
    for row in each_row(pairs):
        worn, bare, mask = decode(row["with_glasses"]), decode(row["bare"]), decode(row["glasses_mask"]) > 127
        if not mask.any():
            continue
        for state, picture in (("original", worn), ("removed", eraser.erase([worn], [FACE.points])[0])):
            for name, value in fidelity(picture, bare, mask).items():
                found[f"synthetic/{state}/{name}"].append(value)
        _, masks = eraser.generate([eraser.window.crop(worn, FACE.points)])
        if masks:
            back = FACE.fit(eraser.window.points)
            predicted = warp(masks["glasses"][0, 0], back, FACE.width, FACE.height, cv2.BORDER_CONSTANT) > 0.5
            found["synthetic/removed/iou"].append(iou(predicted, mask))
    return {name: float(np.mean(values)) for name, values in found.items()}


def fidelity(picture: Pixels, truth: Pixels, mask: np.ndarray) -> dict[str, float]:
    error = np.square(picture[mask].astype(float) - truth[mask]).mean()
    top, bottom = np.flatnonzero(mask.any(1))[[0, -1]]
    rows = slice(max(0, top - 8), bottom + 9)  # SSIM is slow, and only these rows are read
    _, alike = structural_similarity(picture[rows], truth[rows], channel_axis=2, full=True)
    # Rounding to 8 bits leaves an error of 1/12, which also keeps a perfect match finite.
    return {"psnr": 10 * np.log10(255**2 / max(error, 1 / 12)), "ssim": alike[mask[rows]].mean()}


def iou(a: np.ndarray, b: np.ndarray) -> float:
    return float((a & b).sum() / max((a | b).sum(), 1))
