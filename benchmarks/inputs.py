"""The photos and workspaces that the benchmarks run on."""

import shutil
from collections.abc import Iterator, Mapping
from itertools import count, islice
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from PIL import Image

from benchmarks.measure import ROOT
from byeglasses import store
from byeglasses.config import assign, read_yaml
from byeglasses.datasets import orl
from byeglasses.datasets.archive import Archive
from byeglasses.faces.photos import encode, read_photo
from byeglasses.files import write_bytes, write_json
from byeglasses.settings import NONE


def photos(source: Path | None, names: list[str] | None = None) -> Iterator[bytes]:
    """JPEG files without end. The sample faces stand in for a missing set, and darken when they repeat."""
    archive = Archive(source) if source else orl.SampleArchive(orl.sample_folder())
    for lap in count():
        for name in names or [name for name in archive.photos if source or "/" in name][:390]:
            content = archive.read(name)
            as_it_is = not lap and name.endswith(".jpg")
            yield content if as_it_is else encode((read_photo(content) * 0.98**lap).astype(np.uint8), ".jpg")


def folder_of(contents: Iterator[bytes], size: int, folder: Path) -> Path:
    for number, content in enumerate(islice(contents, size)):
        write_bytes(folder / f"{number:06}.jpg", content)
    return folder


def portrait(megapixels: int, path: Path) -> Path:
    """A public-domain portrait with glasses, enlarged and given a sensor's noise."""
    image = Image.open(Path(matplotlib.get_data_path(), "sample_data", "grace_hopper.jpg"))
    width = round((megapixels * 1e6 * 3 / 4) ** 0.5)
    large = np.asarray(image.crop((31, 0, 481, 600)).resize((width, width * 4 // 3)), np.int16)
    noise = np.random.default_rng(0).integers(-4, 5, large.shape, np.int16)
    Image.fromarray((large + noise).clip(0, 255).astype(np.uint8)).save(path, quality=92)
    return path


def workspace(folder: Path, preset: str | None, changes: Mapping[str, Any]) -> Path:
    """Enough of one for `byeglasses stage`."""
    params = read_yaml(ROOT / "params.yaml")
    assign(params, read_yaml(ROOT / "experiments" / "presets" / f"{preset}.yaml") if preset else {})
    assign(params, {"train.init": NONE, **changes})
    write_json(folder / "params.yaml", params)
    return fresh_cache(folder)


def fresh_cache(folder: Path) -> Path:
    """Commands that run in `folder` find the user's downloaded models, and no cached vectors."""
    shutil.rmtree(folder / "cache", ignore_errors=True)
    (folder / "cache" / "byeglasses").mkdir(parents=True)
    (models := store.cache_folder() / "models").mkdir(parents=True, exist_ok=True)
    (folder / "cache" / "byeglasses" / "models").symlink_to(models)
    return folder
