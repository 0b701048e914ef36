"""The stages that train a supporting network. DVC has no optional stages, so one that is off records that."""

from byeglasses.files import atomic, write_json
from byeglasses.pipeline.workspace import Workspace
from byeglasses.settings import Settings


def run_optional(name: str, workspace: Workspace, settings: Settings) -> None:
    enabled, figures = getattr(settings, name).enabled, {}
    with atomic(workspace.network(name)) as draft:
        if enabled:
            from byeglasses.pipeline.supporting import train_parser, train_recognizer  # imports torch

            is_parser = name == "bisenet"
            figures = (
                train_parser(workspace, settings, draft)
                if is_parser
                else train_recognizer(name, workspace, settings, draft)
            )
            print(f"{name}: " + ", ".join(f"{key} {value:.4g}" for key, value in figures.items()))
        write_json(draft / "stage.json", {"enabled": enabled})
    write_json(
        workspace.result(f"{name}.json"),
        {"enabled": enabled} | {f"{name}/{k}": v for k, v in figures.items()},
    )
