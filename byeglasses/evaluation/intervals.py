"""Intervals from resampling people.

A figure is an array: its value, then its value in each resample. Figures that share their resamples
can be subtracted and divided as they are, which makes every difference a paired one.
"""

from collections.abc import Sequence

import numpy as np
from scipy import stats

Figure = np.ndarray


def resample_people(people: int, resamples: int) -> np.ndarray:
    """(1 + resamples, people): how often each person is drawn. The first row is the real sample."""
    drawn = np.random.default_rng(0).multinomial(people, np.full(people, 1 / people), resamples)
    return np.vstack([np.ones(people), drawn])


def weighted_mean(values: np.ndarray, owners: np.ndarray, weights: np.ndarray) -> Figure:
    """The mean of `values`, each counted as often as its owner was drawn."""
    totals, counts = (np.bincount(owners, w, minlength=weights.shape[1]) for w in (values, None))
    return ratio(weights @ totals, weights @ counts)


def student_margin(values: Sequence[float]) -> float:
    """Half the 95% interval of the mean of a few independent values, such as seeds or raters."""
    return float(stats.t.ppf(0.975, len(values) - 1) * stats.sem(values))


def ratio(top: Figure, bottom: Figure) -> Figure:
    return top / np.where(bottom > 0, bottom, np.nan)


def with_interval(name: str, figure: Figure) -> dict[str, float]:
    """The value and its 95% percentile interval. What the sample cannot give is left out."""
    if not np.isfinite(figure[0]):
        return {}
    resampled = figure[1:][np.isfinite(figure[1:])]
    if not len(resampled):
        return {name: float(figure[0])}
    low, high = np.percentile(resampled, [2.5, 97.5])
    return {name: float(figure[0]), f"{name}_low": float(low), f"{name}_high": float(high)}
