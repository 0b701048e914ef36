"""Search the lambdas."""

from byeglasses.pipeline.sweep import run_stage
from byeglasses.pipeline.workspace import Workspace
from byeglasses.settings import Settings


def run(workspace: Workspace, settings: Settings) -> None:
    run_stage(workspace, settings, settings.search, workspace.result("search"))
