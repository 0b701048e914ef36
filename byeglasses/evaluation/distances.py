"""FID (Heusel et al. 2017) and KID (Binkowski et al. 2018) between two sets of features."""

import numpy as np

from byeglasses.settings import FidWeights

_KID_BLOCK = 2048


def frechet_distance(a: np.ndarray, b: np.ndarray) -> float:
    """With covariances A'A and B'B, the trace of their product's root is the nuclear norm of AB'.

    That needs no matrix square root, so it is exact and real however few the images are.
    """
    (mean_a, root_a), (mean_b, root_b) = _statistics(a), _statistics(b)
    cross = np.linalg.svd(root_a @ root_b.T, compute_uv=False).sum()
    spread = np.square(root_a).sum() + np.square(root_b).sum() - 2 * cross
    return max(0.0, float(np.square(mean_a - mean_b).sum() + spread))


def kernel_distance(a: np.ndarray, b: np.ndarray) -> float:
    """The unbiased squared MMD under a cubic kernel, averaged over blocks so that time stays linear."""
    blocks = max(1, min(len(a), len(b)) // _KID_BLOCK)
    pairs = zip(np.array_split(a, blocks), np.array_split(b, blocks), strict=True)
    return float(np.mean([_mmd(x.astype(np.float64), y.astype(np.float64)) for x, y in pairs]))


def names(weights: FidWeights) -> tuple[str, str]:
    """Only the standard weights earn the names `fid` and `kid`."""
    return ("fid", "kid") if weights == "standard" else ("fid_tv", "kid_tv")


def distances(a: np.ndarray, b: np.ndarray, weights: FidWeights) -> dict[str, float]:
    return dict(zip(names(weights), (frechet_distance(a, b), kernel_distance(a, b)), strict=True))


def with_floor(a: np.ndarray, b: np.ndarray, weights: FidWeights) -> dict[str, float]:
    """The floor is between random halves of `b`. Its FID is high beside the other, having half the images."""
    figures, (fid, kid) = distances(a, b, weights), names(weights)
    if len(b) >= 4:
        shuffled = np.random.default_rng(0).permutation(b)
        floor = distances(shuffled[::2], shuffled[1::2], weights)
        figures |= {f"{fid}_floor_of_halves": floor[fid], f"{kid}_floor_of_halves": floor[kid]}
    return figures


def _statistics(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean, and a matrix R with R'R the covariance and no more rows than columns."""
    mean = features.mean(0, dtype=np.float64)
    root = (features - mean) / np.sqrt(len(features) - 1)
    return mean, np.asarray(np.linalg.qr(root, mode="r")) if len(root) > root.shape[1] else root


def _mmd(x: np.ndarray, y: np.ndarray) -> float:
    def kernel(p: np.ndarray, q: np.ndarray) -> np.ndarray:
        linear = p @ q.T / p.shape[1] + 1
        return linear * linear * linear

    def within(p: np.ndarray) -> float:
        values = kernel(p, p)
        return float(values.sum() - values.trace()) / (len(p) * (len(p) - 1))

    return within(x) + within(y) - 2 * float(kernel(x, y).mean())
