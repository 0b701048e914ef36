"""Give every aligned face its face-shape mask and, where one can be had, the mask of its glasses."""

from tqdm import trange

from byeglasses.datasets import parse
from byeglasses.pipeline.workspace import Workspace
from byeglasses.settings import Settings
from byeglasses.tables import read_table, write_table

_BATCH = 16


def run(workspace: Workspace, settings: Settings) -> None:
    faces, parser = read_table(workspace.data("faces")), None
    if settings.bisenet.enabled:
        from byeglasses.networks.bisenet import load_bisenet  # imports torch
        from byeglasses.networks.tensors import choose_device

        weights = workspace.network("bisenet") / "weights.safetensors"
        parser = load_bisenet(weights).to(choose_device(settings.train.device)).labels
    starts = trange(0, len(faces), _BATCH, desc="Parsing", unit="batch", disable=None)
    rows = (row for start in starts for row in parse.parse(faces.slice(start, _BATCH).to_pylist(), parser))
    write_table(workspace.data("shapes"), parse.COLUMNS, rows)
