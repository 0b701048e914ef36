"""Give every aligned face its face-shape mask."""

from tqdm import tqdm

from byeglasses.datasets import parse
from byeglasses.faces.photos import encode
from byeglasses.pipeline.workspace import Workspace
from byeglasses.settings import Settings
from byeglasses.tables import each_row, read_table, write_table


def run(workspace: Workspace, settings: Settings) -> None:
    faces = read_table(workspace.data("faces"))
    rows = tqdm(each_row(faces), "Parsing", len(faces), unit="face", disable=None)
    write_table(
        workspace.data("shapes"), parse.COLUMNS, ({"shape": encode(parse.face_shape(row))} for row in rows)
    )
