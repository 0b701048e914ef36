"""A recipe names a face, a pair of glasses and a seed. Pairs are stored as recipes, not as pixels."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from byeglasses.faces.pose import POSES
from byeglasses.settings import Synthesize
from byeglasses.synthesis.wearers import likeness
from byeglasses.tables import read_table, write_table

_COLUMNS = {"face": pa.int32(), "glasses": pa.int32(), "seed": pa.int64()}  # the first two are row numbers
RECIPE = np.dtype([(name, kind.to_pandas_dtype()) for name, kind in _COLUMNS.items()])
_CANDIDATES = 3  # of these, drawn from the face's pose class, the nearest in yaw is worn


def make_recipes(faces: pa.Table, pool: pa.Table, split: str, count: int, settings: Synthesize) -> np.ndarray:
    """`count` recipes on the bare faces of `split`, or none if it has none."""
    rng = np.random.default_rng([settings.seed, *split.encode()])
    bare = np.flatnonzero((faces["split"].to_numpy() == split) & ~faces["glasses"].to_numpy())
    recipes = np.zeros(count if len(bare) else 0, RECIPE)
    recipes["face"] = np.resize(rng.permutation(bare), len(recipes))
    if settings.like_wearers and len(bare) > 1:
        weights = likeness(faces, bare, settings.like_wearers).astype(float)
        recipes["face"] = rng.choice(bare, len(recipes), p=weights / weights.sum())
    recipes["seed"] = rng.integers(2**63, size=len(recipes))

    poses, yaws = (faces[column].to_numpy()[recipes["face"]] for column in ("pose", "yaw"))
    pool_poses, pool_yaws = pool["pose"].to_numpy(), pool["yaw"].to_numpy()
    is_real = ~pc.starts_with(pool["name"], "drawn/").to_numpy()
    for pose in POSES:
        wearers, fitting = np.flatnonzero(poses == pose), np.flatnonzero(pool_poses == pose)
        fitting = fitting if len(fitting) else np.arange(len(pool))
        drawn = rng.choice(fitting, (len(wearers), _CANDIDATES))
        if settings.real_share and is_real[fitting].any():
            real = rng.random(len(wearers)) < settings.real_share
            drawn[real] = rng.choice(fitting[is_real[fitting]], (real.sum(), _CANDIDATES))
        nearest = np.abs(pool_yaws[drawn] - yaws[wearers, None]).argmin(1)
        recipes["glasses"][wearers] = drawn[np.arange(len(wearers)), nearest]
    return recipes


def save_recipes(folder: Path, recipes: np.ndarray) -> None:
    write_table(folder, _COLUMNS, (dict(zip(_COLUMNS, recipe.item(), strict=True)) for recipe in recipes))


def load_recipes(folder: Path) -> np.ndarray:
    table = read_table(folder)
    return np.rec.fromarrays([table[name].to_numpy() for name in _COLUMNS], dtype=RECIPE)
