"""Time each kind of work beside its baseline, on a small and a large input."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import click
import numpy as np

from benchmarks import inputs
from benchmarks.measure import ROOT, Timing, byeglasses, hardware, median, module, once
from byeglasses.cli.options import EXISTING, FILE, NEW_FILE
from byeglasses.datasets import meglass
from byeglasses.datasets.archive import Archive
from byeglasses.faces.detect import best_detector
from byeglasses.files import file_hash, read_json, write_json
from byeglasses.networks.extractors import ResNet34
from byeglasses.networks.weights import save_weights

Row = dict[str, Any]


@dataclass(frozen=True)
class Bench:
    folder: Path
    plain: Path
    meglass: Path | None
    celeba: Path | None
    celebamask: Path | None

    def training(self) -> Iterator[Row]:
        data = {"ingest.sample": not self.celebamask, "align.detector": best_detector(), "pool.drawn": 300}
        data |= {"synthesize.like_wearers": 0.0, "bisenet.enabled": False}
        # The loss on real cut-outs needs some.
        real = {"ingest.celebamask": str(self.celebamask)} if self.celebamask else {}
        space = inputs.workspace(self.folder / "training", "compact", data | real)
        for stage in ("ingest", "align", "parse", "pool", "synthesize"):
            once(byeglasses("stage", stage), space)
        extractor = space / "models" / "resnet34" / "weights.safetensors"  # untrained, like the baseline's
        save_weights(extractor, ResNet34(256), {"size": 256, "eer": 0, "dlib_eer": 0})
        for batch in (4, 16):
            plain = _rated(once(module("inside", "plain_training", self.plain, batch), space))
            for preset in ("paper", "compact"):
                inputs.workspace(space, preset, data | (real or {"train.lambdas.segmentation_real": 0.0}))
                ours = _rated(once(module("inside", "training", batch), space))
                yield _row(f"train {preset}", f"batch {batch}", "pairs/s", ours, plain)

    def removing(self) -> Iterator[Row]:
        plain = _rated(once(module("inside", "plain_forward", self.plain), self.folder))
        for size in (200, 1710):
            source, target = self._meglass(size, glasses=True), self.folder / "removed"
            clear = partial(shutil.rmtree, target, ignore_errors=True)
            ours = median(byeglasses("remove", source, "-o", target), self.folder, clear)
            yield _row("remove a folder", f"{size} images", "images/s", _whole(ours, size), plain)
        for megapixels in (2, 12):
            photo = inputs.portrait(megapixels, self.folder / "portrait.jpg")
            ours = median(byeglasses("remove", photo, "-o", self.folder / "result.jpg"), self.folder)
            if "glasses removed" not in ours.output:
                raise SystemExit(f"The portrait kept its glasses: {ours.output}")
            yield _row("remove one photo", f"{megapixels} megapixels", "s", _whole(ours))

    def fid(self) -> Iterator[Row]:
        for size in (100, 1710):
            worn, bare = (self._meglass(size, glasses) for glasses in (True, False))
            command = byeglasses("fid", worn, bare, "--weights", "torchvision")
            theirs = median(module("baselines", "fid", worn, bare), self.folder)
            plain = _whole(theirs, 2 * size) | {"fid": float(theirs.output.split()[-1])}
            first = median(command, self.folder, partial(inputs.fresh_cache, self.folder))
            value = {"fid": float(re.findall(r"fid_tv: (\S+)", first.output)[0])}
            yield _row("fid", f"{size} a side", "images/s", _whole(first, 2 * size) | value, plain)
            # As with another remover's results: the reference is known, and the others are new.
            others = inputs.photos(worn, Archive(worn).photos)
            inputs.folder_of(others, size, worn)
            again = median(command, self.folder, partial(inputs.folder_of, others, size, worn))
            yield _row("fid, reference cached", f"{size} a side", "images/s", _whole(again, 2 * size), plain)

    def embedding(self) -> Iterator[Row]:
        for size in (16, 128):
            faces = self._meglass(size, glasses=False)
            ours, theirs = (
                _rated(once(module("inside", "embeddings", whose, faces), self.folder))
                for whose in ("ours", "dlib")
            )
            ours["largest_difference"] = np.abs(np.subtract(ours.pop("first"), theirs.pop("first"))).max()
            yield _row("dlib embeddings", f"{size} faces", "faces/s", ours, theirs)

    def aligning(self) -> Iterator[Row]:
        for size in (1000, 5000):
            names = self.celeba and Archive(self.celeba).photos
            source = inputs.folder_of(inputs.photos(self.celeba, names), size, self.folder / f"faces {size}")
            changes = {
                "ingest.sample": False,
                "ingest.people": str(source),
                "align.detector": best_detector(),
            }
            space = inputs.workspace(self.folder / "aligning", None, changes)
            once(byeglasses("stage", "ingest"), space)
            ours = median(byeglasses("stage", "align"), space)
            theirs = median(module("baselines", "align", source, space / "chips"), space)
            yield _row("align", f"{size} images", "images/s", _whole(ours, size), _whole(theirs, size))

    def starting(self) -> Iterator[Row]:
        yield _row("--help", "", "s", _whole(median(byeglasses("--help"), self.folder)))

    def _meglass(self, size: int, glasses: bool) -> Path:
        """The glasses probes, or the bare gallery."""
        wanted = ("probe", True) if glasses else ("gallery", False)
        records = meglass.read(Archive(self.meglass)) if self.meglass else []
        contents = inputs.photos(self.meglass, [r.name for r in records if (r.split, r.glasses) == wanted])
        return inputs.folder_of(contents, size, Path(tempfile.mkdtemp(dir=self.folder)))


def _rated(timing: Timing) -> Row:
    found = timing.inner()
    return {"value": found.pop("rate"), "peak_mb": timing.peak_mb} | found


def _whole(timing: Timing, items: int | None = None) -> Row:
    """A whole process: its rate, or else its seconds."""
    value = items / timing.seconds if items else timing.seconds
    return {"value": value, "peak_mb": timing.peak_mb, "runs": timing.runs}


def _row(work: str, size: str, unit: str, ours: Row, baseline: Row | None = None) -> Row:
    row = {"work": work, "input": size, "unit": unit, "ours": _rounded(ours)}
    if baseline:
        row |= {"baseline": _rounded(baseline), "ratio": round(ours["value"] / baseline["value"], 2)}
    print(row, flush=True)
    return row


def _rounded(figures: Row) -> Row:
    return {
        name: value if isinstance(value, int) else float(f"{value:.6g}") for name, value in figures.items()
    }


_PARTS = ("training", "removing", "fid", "embedding", "aligning", "starting")


@click.command()
@click.option("--meglass", type=EXISTING, help="MeGlass. Without it, the sample faces stand in.")
@click.option("--celeba", type=EXISTING, help="Photos to align.")
@click.option("--celebamask", type=EXISTING, help="CelebAMask-HQ, to train on.")
@click.option("--plain", type=FILE, default=ROOT / "benchmarks" / "plain.py", help="Another `make_step`.")
@click.option("--only", type=click.Choice(_PARTS), multiple=True, help="Time these, and keep the other rows.")
@click.option("-o", "--output", type=NEW_FILE, default=ROOT / "experiments" / "results" / "speed.json")
def main(only: tuple[str, ...], output: Path, **paths: Path | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        given = {name: path and path.absolute() for name, path in paths.items()}
        bench = Bench(inputs.fresh_cache(Path(scratch)), **given)
        rows = list(chain.from_iterable(getattr(bench, part)() for part in only or _PARTS))
    sets = [name for name in ("meglass", "celeba", "celebamask") if paths[name]]
    record = {"hardware": hardware(), "data": sets or ["sample"], "detector": best_detector()}
    record["plain"] = {"file": bench.plain.name, "sha256": file_hash(bench.plain)}
    before = read_json(output) if output.exists() else {}
    kept = before["rows"] if record.items() <= before.items() else []  # of other parts, on the same set-up
    write_json(output, record | {"rows": list({(r["work"], r["input"]): r for r in kept + rows}.values())})


if __name__ == "__main__":
    main()
