"""Put the final model and both studies on one page."""

from byeglasses.pipeline.report.export import write_page
from byeglasses.pipeline.report.sources import sections_of
from byeglasses.pipeline.workspace import Workspace
from byeglasses.settings import Settings


def run(workspace: Workspace, settings: Settings) -> None:
    write_page(sections_of(workspace, ()), workspace.result("report.html"))
    print("Wrote results/report.html.")
