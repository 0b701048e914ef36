import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytorch_fid import fid_score
from scipy import linalg
from sklearn.metrics import roc_curve
from sklearn.metrics.pairwise import polynomial_kernel

from byeglasses.evaluation.cache import Cache
from byeglasses.evaluation.distances import frechet_distance, kernel_distance
from byeglasses.evaluation.glasses import gap_closed
from byeglasses.evaluation.intervals import resample_people
from byeglasses.evaluation.lfw import cross_validate
from byeglasses.evaluation.matching import match


@st.composite
def problems(draw):
    """Scores with many ties, and some probes with no face."""
    rng, people = np.random.default_rng(draw(st.integers(0, 10**6))), draw(st.integers(2, 7))
    probes, gallery = (np.r_[np.arange(people), rng.integers(people, size=rng.integers(9))] for _ in range(2))
    same = probes[:, None] == gallery
    scores = (rng.integers(draw(st.integers(1, 9)), size=same.shape) + 2 * same).astype(np.float32)
    scores[rng.random(len(probes)) < draw(st.sampled_from([0, 0.2]))] = -np.inf
    return scores, probes, gallery, same


@given(problems(), st.sampled_from([0.001, 0.05, 0.1, 0.25, 0.5]), st.integers(1, 2))
def test_tar_eer_and_rank1_agree_with_scikit_learn_in_every_resample(problem, far, blocks):
    scores, probes, gallery, same = problem
    matches = match(np.array_split(scores, blocks), probes, gallery, keep_all=True)
    weights = resample_people(probes.max() + 1, 3)
    weights = weights[(weights > 0).sum(1) > 1]
    hits = [row[own].max() > row[~own].max() for row, own in zip(scores, same, strict=True)]
    for number, drawn in enumerate(weights):
        counts = np.where(same, drawn[probes][:, None], np.outer(drawn[probes], drawn[gallery]))
        fars, tars, cuts = roc_curve(
            same.ravel(), scores.clip(-99).ravel(), sample_weight=counts.ravel(), drop_intermediate=False
        )
        assert matches.tars([far], weights)[0, number] == pytest.approx(
            tars[(fars <= far) & (cuts > -99)].max()
        )
        assert matches.eer(weights)[number] == pytest.approx(np.maximum(fars, 1 - tars).min())
        assert matches.probe_mean(matches.hits, weights)[number] == pytest.approx(
            np.average(hits, weights=drawn[probes])
        )


def test_keeping_only_the_top_impostors_changes_no_tar():
    rng, people = np.random.default_rng(0), np.arange(600)
    scores, weights = (
        (rng.normal(size=(600, 600)) + 3.5 * np.eye(600)).astype(np.float32),
        resample_people(600, 5),
    )
    few, every = (match(np.array_split(scores, 7), people, people, keep) for keep in (False, True))
    assert len(few.impostors) < len(every.impostors) / 10
    assert np.array_equal(few.tars([1e-3, 1e-4], weights), every.tars([1e-3, 1e-4], weights))


@pytest.mark.parametrize(("count", "dimensions"), [(500, 64), (40, 256)])
def test_fid_agrees_with_pytorch_fid(count, dimensions, monkeypatch):
    rng, root = np.random.default_rng(0), linalg.sqrtm
    a, b = (rng.gamma(shape, 0.3, (count, dimensions)).astype(np.float32) for shape in (1, 1.3))
    ours = frechet_distance(a, b)
    monkeypatch.setattr(linalg, "sqrtm", lambda matrix, disp: (root(matrix), 0))  # SciPy 1.18 has no `disp`
    statistics = [part for x in (a, b) for part in (x.mean(0), np.cov(x, rowvar=False))]
    assert ours == pytest.approx(fid_score.calculate_frechet_distance(*statistics), abs=1e-3)
    assert frechet_distance(a, a) < 1e-6


def test_kid_is_the_unbiased_estimate():
    a, b = np.random.default_rng(0).normal(size=(2, 30, 8)) + np.array([0, 0.5])[:, None, None]
    within = [polynomial_kernel(x)[~np.eye(30, dtype=bool)].mean() for x in (a, b)]
    assert kernel_distance(a, b) == pytest.approx(sum(within) - 2 * polynomial_kernel(a, b).mean())


def test_gap_closed_gives_the_papers_figure_from_its_tables():
    rows = [
        (0.9129, 0.8567, 0.7673, 0.9018),
        (0.8509, 0.7374, 0.5708, 0.8275),
        (0.8632, 0.7719, 0.6076, 0.8415),
    ]
    figures = [{str(n): np.array([value]) for n, value in enumerate(row)} for row in rows]
    assert gap_closed(*figures)[0] == pytest.approx(0.216, abs=5e-4)


def test_lfw_thresholds_come_from_the_other_folds():
    same = np.arange(40) % 2 == 0
    alike = same + 10.0 * (np.arange(40) < 4)  # a threshold of its own would separate the first fold too
    assert cross_validate(alike, same).tolist() == [True, False] * 2 + [True] * 36


def test_the_cache_computes_each_vector_once(tmp_path):
    asked = []

    def compute(indices):
        asked.append(indices)
        return np.array([[index] for index in indices], np.float32)

    Cache(tmp_path / "c").vectors("net", [b"a"], compute)
    assert Cache(tmp_path / "c").vectors("net", [b"b", b"c", b"a"], compute).tolist() == [[0], [1], [0]]
    Cache(tmp_path / "c").vectors("other", [b"a"], compute)
    assert asked == [[0], [0, 1], [0]]
