"""LFW's ten-fold accuracy: a quick check that a recognizer's preprocessing is right."""

from collections.abc import Sequence

import numpy as np

from byeglasses.datasets.lfw import Pair
from byeglasses.errors import UserError
from byeglasses.evaluation.intervals import resample_people, weighted_mean
from byeglasses.evaluation.protocol import Scores
from byeglasses.evaluation.scorer import Edit, Photo, Scorer, unedited
from byeglasses.networks.recognizers import similarity

_FOLDS = 10


def score(scorer: Scorer, photos: Sequence[Photo], pairs: Sequence[Pair], remover: Edit | None) -> Scores:
    same = np.array([pair.people[0] == pair.people[1] for pair in pairs])
    if len(pairs) < _FOLDS or same.all() or not same.any():
        raise UserError(f"The pairs file needs at least {_FOLDS} pairs, of one person and of two.")
    row = {photo.name: n for n, photo in enumerate(photos)}
    people, owners = np.unique([pair.people[0] for pair in pairs], return_inverse=True)
    weights, scores = resample_people(len(people), scorer.settings.resamples), Scores()
    edits = {"original": unedited} | ({"removed": remover} if remover else {})
    measured = {state: scorer.measure(photos, edit) for state, edit in edits.items()}
    for recognizer in scorer.recognizers:
        found = {}
        for state in edits:
            vectors, prefix = (
                measured[state].embeddings[recognizer.name],
                f"lfw/pairs/{recognizer.name}/{state}",
            )
            ends = ([vectors[[row[name]]] for name in pair.photos] for pair in pairs)
            alike = np.array([next(similarity(a, b, recognizer.metric)).item() for a, b in ends])
            right = cross_validate(alike, same)
            found[state] = weighted_mean(right.astype(float), owners, weights)
            change = {"accuracy_change": found[state] - found["original"]} if state != "original" else {}
            scores.add(prefix, {"accuracy": found[state]} | change)
            for pair, value, hit in zip(pairs, alike.tolist(), right.tolist(), strict=True):
                column = "genuine" if pair.people[0] == pair.people[1] else "impostor"
                scores.images.append(
                    {"protocol": prefix, "image": " ".join(pair.photos), column: value, "hit": hit}
                )
    return scores


def cross_validate(alike: np.ndarray, same: np.ndarray) -> np.ndarray:
    """Whether each pair is judged rightly, at the threshold that is best on the other nine folds."""
    right = np.empty(len(same), bool)
    for fold in np.array_split(np.arange(len(same)), _FOLDS):
        others, truth = np.delete(alike, fold), np.delete(same, fold)
        cuts = np.unique(others)
        genuine, impostors = (
            np.searchsorted(np.sort(others[kind]), cuts, "right") for kind in (truth, ~truth)
        )
        best = (impostors - genuine).argmax()
        right[fold] = (alike[fold] > cuts[best : best + 2].mean()) == same[fold]
    return right
