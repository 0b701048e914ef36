"""Write the recipe of every training pair, and render the validation pairs."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import torch

from byeglasses.errors import UserError
from byeglasses.faces.geometry import FACE
from byeglasses.faces.photos import encode, write_photo
from byeglasses.faces.sheets import folded, sheet
from byeglasses.networks.tensors import to_pixels
from byeglasses.pipeline.workspace import Workspace
from byeglasses.settings import Settings
from byeglasses.synthesis.pairs import Renderer
from byeglasses.synthesis.recipes import make_recipes, save_recipes
from byeglasses.tables import Row, read_table, write_table

_VAL_COLUMNS = dict.fromkeys(("with_glasses", "bare", "glasses_mask", "face_mask"), pa.large_binary())


def run(workspace: Workspace, settings: Settings) -> None:
    faces, shapes, pool = (read_table(workspace.data(name)) for name in ("faces", "shapes", "pool"))
    wanted = settings.synthesize
    recipes = make_recipes(faces, pool, "train", wanted.pairs, wanted)
    if not len(recipes):
        raise UserError("No training face is without glasses. Lower ingest.held_out, or add faces.")
    save_recipes(workspace.data("recipes"), recipes)

    render = Renderer(faces, shapes, pool, wanted, FACE, torch.device("cpu"))
    validation = make_recipes(faces, pool, "val", wanted.val_pairs, wanted)
    write_table(workspace.data("val_pairs"), _VAL_COLUMNS, _rendered(render, validation))

    pairs = render(recipes[:30])
    masks = torch.cat([pairs.masks[name] for name in ("glasses", "covered", "face")], 1) * 0.8
    rows = [list(to_pixels(pictures)) for pictures in (pairs.bare, pairs.with_glasses, masks)]
    write_photo(workspace.result("pairs.png"), sheet(folded(rows, 10), 160))


def _rendered(render: Renderer, recipes: np.ndarray) -> Iterator[Row]:
    for start in range(0, len(recipes), 16):
        pairs = render(recipes[start : start + 16])
        columns = (pairs.with_glasses, pairs.bare, pairs.masks["glasses"], pairs.masks["face"])
        for pictures in zip(*map(to_pixels, columns), strict=True):
            yield {
                name: encode(picture.squeeze()) for name, picture in zip(_VAL_COLUMNS, pictures, strict=True)
            }
