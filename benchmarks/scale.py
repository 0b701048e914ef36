"""Run the data stages on a CelebA and on ten copies of it, with their time, memory and disk."""

import tempfile
from pathlib import Path
from typing import Any

import click

from benchmarks import inputs
from benchmarks.measure import ROOT, byeglasses, hardware, once
from byeglasses.cli.options import EXISTING, NEW_FILE
from byeglasses.datasets import celeba
from byeglasses.datasets.archive import Archive
from byeglasses.faces.detect import best_detector
from byeglasses.files import write_csv, write_json

_STAGES = ("ingest", "align", "parse", "pool", "synthesize")


def repeated(source: Path, copies: int, folder: Path) -> int:
    """A CelebA in which each copy has people of its own. Returns its size."""
    archive = Archive(source)
    records = celeba.read(archive) * copies
    people: dict[tuple[int, str | None], int] = {}
    rows = []
    for number, record in enumerate(records):
        (file := folder / "images" / f"{number:07}.jpg").parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(archive.read(record.name))
        person = people.setdefault(
            (number * copies // len(records), record.person or record.name), len(people)
        )
        rows.append({"image_id": file.name, "eyeglasses": int(record.glasses), "identity": person})
    write_csv(folder / "list_attr_celeba.csv", ["image_id", "eyeglasses"], rows)
    write_csv(folder / "identity_CelebA.csv", ["image_id", "identity"], rows)
    return len(rows)


def run(source: Path, copies: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        images = repeated(source, copies, folder / "celeba")
        changes = {"ingest.sample": False, "ingest.celeba": "celeba", "align.detector": best_detector()}
        inputs.workspace(folder, None, changes | {"synthesize.pairs": images})
        stages = {}
        for stage in _STAGES:
            timing = once(byeglasses("stage", stage), folder)
            stages[stage] = {
                name: round(getattr(timing, name), 1) for name in ("seconds", "private_mb", "peak_mb")
            }
            print(images, stage, stages[stage], flush=True)
        disk = sum(file.stat().st_size for file in folder.glob("data/*/*"))
    return {"images": images, "disk_mb": round(disk / 1e6), "stages": stages}


@click.command()
@click.option("--celeba", "source", type=EXISTING, required=True)
@click.option("-o", "--output", type=NEW_FILE, default=ROOT / "experiments" / "results" / "scale.json")
def main(source: Path, output: Path) -> None:
    write_json(output, {"hardware": hardware(), "runs": [run(source, copies) for copies in (1, 10)]})


if __name__ == "__main__":
    main()
