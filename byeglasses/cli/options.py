"""Arguments that several commands share."""

import tempfile
from pathlib import Path

import click

EXISTING = click.Path(exists=True, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW = click.Path(path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)
NEW_FOLDER = click.Path(file_okay=False, path_type=Path)

detector_option = click.option(
    "--detector", type=click.Choice(["yunet", "dlib"]), help="[default: YuNet if it can be had]"
)
weights_option = click.option(
    "--weights", default="shipped", show_default=True, help="A .safetensors file, a run's id or models:/URI."
)


def weights_file(reference: str) -> Path:
    """From `shipped`, a file, an MLflow run's id, or a URI in its model registry."""
    if reference == "shipped":
        from byeglasses.removal.engines import SHIPPED

        return SHIPPED
    is_run = len(reference) == 32 and set(reference) <= set("0123456789abcdef")
    if Path(reference).exists() or not (is_run or reference.startswith("models:/")):
        return Path(reference)
    from byeglasses.pipeline.tracking import Tracker
    from byeglasses.pipeline.workspace import Workspace

    folder = click.get_current_context().with_resource(tempfile.TemporaryDirectory())
    return Tracker(Workspace.here()).download_weights(reference, Path(folder))
