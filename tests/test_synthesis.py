from dataclasses import replace

import cv2
import numpy as np
import pyarrow as pa
import pytest
import torch

from byeglasses.faces.geometry import EYES, FACE, warp
from byeglasses.settings import Synthesize
from byeglasses.synthesis.cutouts import cut_out
from byeglasses.synthesis.glasses import layers
from byeglasses.synthesis.pairs import Renderer
from byeglasses.synthesis.recipes import load_recipes, make_recipes
from byeglasses.tables import read_table

EFFECTS = ("refraction", "tint", "glare", "shadow", "camera", "soften", "fringes")
PLAIN = Synthesize(**dict.fromkeys(EFFECTS, False))


def render(workspace, effects, rows=np.s_[:16]):
    tables = (read_table(workspace / "data" / name) for name in ("faces", "shapes", "pool"))
    return Renderer(*tables, effects, EYES, torch.device("cpu"))(
        load_recipes(workspace / "data/recipes")[rows]
    )


def test_a_recipe_gives_the_same_pair_in_any_batch(workspace):
    alone, together = render(workspace, Synthesize(), np.s_[5:6]), render(workspace, Synthesize())
    assert (alone.with_glasses[0] - together.with_glasses[5]).abs().mean() < 1e-4
    assert torch.equal(alone.masks["glasses"][0], together.masks["glasses"][5])


def test_the_mask_holds_the_glasses_and_covers_the_eyes(workspace):
    pairs = render(workspace, PLAIN)
    change, mask = (pairs.with_glasses - pairs.bare).abs().amax(1), pairs.masks["glasses"][:, 0] > 0
    assert change[~mask].max() < 0.16 < change[mask].max()
    assert all(mask[:, round(y), round(x)].all() for x, y in EYES.points[:2])
    assert pairs.masks["face"][:, 0, 80, 96].all()


@pytest.mark.parametrize("effect", EFFECTS)
def test_each_effect_is_a_switch(workspace, effect):
    off, on = render(workspace, PLAIN), render(workspace, replace(PLAIN, **{effect: True}))
    assert (off.with_glasses - on.with_glasses).abs().max() > 0.03
    assert torch.equal(off.bare, on.bare) == (effect != "camera")


def test_a_jittered_pair_knows_its_place_in_the_whole_face(workspace):
    still, moved = (render(workspace, Synthesize(jitter=jitter)) for jitter in (0, 0.03))
    assert (still.bare - moved.bare).abs().mean() > 0.01
    assert {np.linalg.det(move[:, :2]) < 0 for move in moved.to_window} == {True, False}
    for face, move, bare in zip(moved.faces, moved.to_window, moved.bare, strict=True):
        crop = warp(face, move, EYES.width, EYES.height)
        assert np.corrcoef(crop[..., 1].ravel(), bare[1].ravel())[0, 1] > 0.97


def test_faces_like_the_wearers_are_drawn_more_often(workspace):
    faces, pool = (read_table(workspace / "data" / name) for name in ("faces", "pool"))
    rows = faces.select(["person", "split"]).to_pylist()
    person = next(row["person"] for row in rows if row["split"] == "train")
    own = np.array([row["person"] == person for row in rows])
    wearing = pa.array(own & (own.cumsum() <= 3))  # the only wearer, in three of their photos
    faces = faces.set_column(faces.schema.get_field_index("glasses"), "glasses", wearing)
    plain, leaning = (make_recipes(faces, pool, "train", 9000, Synthesize(like_wearers=s)) for s in (0, 2))
    assert own[leaning["face"]].mean() > 1.5 * own[plain["face"]].mean()


def test_recipes_use_bare_training_faces_and_glasses_of_their_pose(workspace):
    faces, pool = (read_table(workspace / "data" / name) for name in ("faces", "pool"))
    recipes = load_recipes(workspace / "data/recipes")
    used = faces.take(recipes["face"]).to_pydict()
    assert set(used["split"]) == {"train"} and not any(used["glasses"])
    assert used["pose"] == pool.take(recipes["glasses"])["pose"].to_pylist()


def test_a_clear_cutout_leaves_the_donor_behind():
    donor, mask = np.full((256, 256, 3), (210, 160, 140), np.uint8), np.zeros((256, 256), np.uint8)
    for centre in FACE.points[:2].round().astype(int).tolist():
        cv2.ellipse(donor, centre, (10, 5), 0, 0, 360, (0, 0, 255), -1)  # a blue eye
        cv2.ellipse(donor, centre, (29, 21), 0, 0, 360, (10, 10, 10), 5)
        cv2.ellipse(mask, centre, (31, 23), 0, 0, 360, 255, -1)
    colour, opacity, lens = np.dsplit(layers(cut_out("a", donor, mask, FACE.points, 0).row()), [3, 4])
    x, y = EYES.points[0].round().astype(int)
    assert opacity[y - 12 : y + 12, x - 18 : x + 18].max() == 0
    assert lens[y, x] == 1 and opacity[y - 21, x] > 0.9
    assert colour.max() < 0.2
