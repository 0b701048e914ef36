"""List every image with its person, glasses flag, split and hash."""

from byeglasses.datasets.ingest import ingest
from byeglasses.files import write_json
from byeglasses.pipeline.workspace import Workspace
from byeglasses.settings import Settings


def run(workspace: Workspace, settings: Settings) -> None:
    counts = ingest(settings.ingest, workspace.data("manifest"))
    write_json(workspace.result("ingest.json"), counts)
    if counts["people_in_two_splits"]:
        print(f"The paper's split puts {counts['people_in_two_splits']} people in both training and test.")
