"""A benchmark on a user's own download, for any number of removers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from byeglasses.datasets.archive import Archive
from byeglasses.datasets.lfw import read_pairs
from byeglasses.errors import UserError
from byeglasses.evaluation import glasses, lfw, occlusion, sources
from byeglasses.evaluation.combined import Combined
from byeglasses.evaluation.gradcam import gradcam_sheet
from byeglasses.evaluation.protocol import Scores
from byeglasses.evaluation.scorer import Edit, Photo, Scorer
from byeglasses.faces.photos import Pixels


@dataclass(frozen=True)
class Session:
    inputs: Callable[[], Sequence[Photo]]  # what a remover is run on
    score: Callable[[Edit | None, Combined | None], Scores]
    gradcam: Callable[[], Pixels | None] = lambda: None


def on_meglass(scorer: Scorer, path: Path, fid: bool, mixed: bool) -> Session:
    lists = glasses.from_lists("meglass", sources.downloaded("meglass", path))
    return Session(
        lambda: lists.photos if mixed else lists.glasses,
        lambda remover, combined: glasses.score(scorer, lists, remover, fid, mixed, combined),
        lambda: gradcam_sheet(scorer, lists.gallery, {"bare": lists.bare, "glasses": lists.glasses}),
    )


def on_rof(scorer: Scorer, path: Path) -> Session:
    rof = occlusion.Rof.of(sources.downloaded("rof", path))
    first = next(rof.protocols(scorer), None)
    if not first:
        raise UserError(f"{path} needs at least two people with both neutral and occluded photos.")
    return Session(
        partial(rof.removable, scorer),
        partial(occlusion.score, scorer, rof),
        partial(gradcam_sheet, scorer, *first),
    )


def on_lfw(scorer: Scorer, path: Path, pairs_file: Path | None) -> Session:
    archive = Archive(path)
    pairs = read_pairs(archive, pairs_file)
    people = {name: person for pair in pairs for name, person in zip(pair.photos, pair.people, strict=True)}
    photos = [sources.archive_photo(archive, name, person) for name, person in people.items()]
    return Session(lambda: photos, lambda remover, _: lfw.score(scorer, photos, pairs, remover))
