"""Commands for a user's own photos."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import click

from byeglasses.cli.options import (
    EXISTING,
    NEW,
    NEW_FILE,
    NEW_FOLDER,
    detector_option,
    weights_file,
    weights_option,
)
from byeglasses.errors import BadImageError, UserError, some
from byeglasses.settings import DetectorName

T = TypeVar("T")


@click.command()
@click.argument("source", type=EXISTING)
@click.option("-o", "--output", type=NEW, required=True, help="A file, or a folder.")
@click.option("--mask", type=NEW, help="Also write the glasses mask here: a file, or a folder.")
@click.option("--compare", type=NEW, help="Also write before and after side by side: a file, or a folder.")
@click.option("--json", "record", type=NEW_FILE, help="Write what was found in each photo.")
@weights_option
@detector_option
def remove(
    source: Path,
    output: Path,
    mask: Path | None,
    compare: Path | None,
    record: Path | None,
    weights: str,
    detector: DetectorName | None,
) -> None:
    """Take the glasses off every face in a photo, or in a folder of photos."""
    import numpy as np
    from PIL import Image
    from tqdm import tqdm

    from byeglasses.faces.originals import Original, format_of
    from byeglasses.files import write_json
    from byeglasses.removal.folders import check_outputs, png_names
    from byeglasses.removal.remover import Remover

    photos, outputs = _photos(source), {}
    for kind, place in (("result", output), ("mask", mask), ("compare", compare)):
        if place:
            names = photos if kind == "result" else png_names(photos)
            is_file = source.is_file() and not place.is_dir()
            outputs[kind] = {photo: place if is_file else place / name for photo, name in names.items()}
    planned = [file for files in outputs.values() for file in files.values()]
    for file in planned:
        format_of(file)
    check_outputs(photos, [*planned, record] if record else planned)
    remover = Remover(weights_file(weights), detector)

    def work(photo: Path) -> list[dict[str, Any]]:
        removal = remover(photo)
        removal.save(outputs["result"][photo])
        extras = {
            "mask": lambda: removal.mask,
            "compare": lambda: np.hstack([removal.original.pixels, removal.pixels]),
        }
        for kind in extras.keys() & outputs.keys():
            extra = Original(Image.fromarray(extras[kind]()))
            extra.save(outputs[kind][photo], extra.pixels)
        return [face.record() for face in removal.faces]

    entries, failed = [], dict[Path, str]()
    for photo, faces in _each(photos, work, failed):
        entries.append({"input": str(photo), "output": str(outputs["result"][photo]), "faces": faces})
        tqdm.write(f"{photo}: {_describe(faces)}")
    if record:
        entries += [{"input": str(photo), "error": reason} for photo, reason in failed.items()]
        write_json(record, {"format": 1, "detector": remover.detector, "photos": entries})
    _fail_if_any(failed)


@click.command()
@click.argument("source", type=EXISTING)
@click.option("-o", "--output", type=NEW_FOLDER, required=True, help="Gets the folders images and masks.")
@click.option(
    "--kind", type=click.Choice(["glasses", "sunglasses", "mask"]), default="glasses", show_default=True
)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@detector_option
def wear(source: Path, output: Path, kind: str, seed: int, detector: DetectorName | None) -> None:
    """Put glasses, sunglasses or a face mask on every face, and write their masks."""
    import zlib

    import numpy as np

    from byeglasses.faces.detect import all_faces, best_detector
    from byeglasses.faces.originals import Original
    from byeglasses.faces.photos import write_photo
    from byeglasses.removal.folders import check_outputs, png_names

    photos, finder, failed = _photos(source), detector or best_detector(), dict[Path, str]()
    images = {photo: output / "images" / name for photo, name in photos.items()}
    masks = {photo: output / "masks" / name for photo, name in png_names(photos).items()}
    check_outputs(photos, [*images.values(), *masks.values()])
    from byeglasses.synthesis.occlusions import OCCLUSIONS  # imports torch, now that it has its share

    def work(photo: Path) -> int:
        original = Original.read(photo)
        picture, mask = original.pixels, np.zeros(original.pixels.shape[:2], np.uint8)
        faces = all_faces(picture, finder)
        for number, face in enumerate(faces):
            own_seed = zlib.crc32(ascii((seed, photos[photo].as_posix(), number)).encode())
            picture, covered = OCCLUSIONS[kind](picture, face, own_seed)
            mask |= covered
        original.save(images[photo], picture)
        write_photo(masks[photo], mask)
        return len(faces)

    counts = dict(_each(photos, work, failed))
    click.echo(f"Dressed {sum(counts.values())} faces in {len(counts)} photos.")
    if faceless := [str(photo) for photo, count in counts.items() if not count]:
        click.echo(f"No face found, so written unchanged: {some(faceless)}.")
    _fail_if_any(failed)


@click.command()
@click.argument("source", type=EXISTING)
@click.option("-o", "--output", type=NEW_FOLDER, required=True, help="A folder that pool.own can name.")
@weights_option
@detector_option
def extract(source: Path, output: Path, weights: str, detector: DetectorName | None) -> None:
    """Cut the glasses out of photos, into a pool that the pipeline accepts."""
    from byeglasses.removal.extract import extract
    from byeglasses.removal.folders import check_outputs, png_names
    from byeglasses.removal.remover import Remover

    names, failed = png_names(_photos(source)), dict[Path, str]()
    check_outputs(
        names, (output / part / n for part in ("images", "masks", "glasses") for n in names.values())
    )
    remover = Remover(weights_file(weights), detector)
    results = _each(names, lambda photo: extract(remover(photo), output, names[photo]), failed)
    counts = Counter(found for _, found in results)
    click.echo(f"Cut out {counts[True]} pairs of glasses. {counts[False]} photos had none.")
    _fail_if_any(failed)


@click.command()
@click.option("-o", "--output", type=NEW_FILE, required=True)
@weights_option
def export(output: Path, weights: str) -> None:
    """Write a remover as ONNX, and check it against torch."""
    from byeglasses.faces.geometry import window_of
    from byeglasses.networks.export import export_onnx, output_names
    from byeglasses.networks.generators import load_generator
    from byeglasses.removal.folders import check_outputs

    generator, model = load_generator(file := weights_file(weights))
    check_outputs([file], [output])
    window = window_of(model)
    difference = export_onnx(generator, window, output_names(model), output)
    click.echo(f"Wrote {output}, which is within {difference:.1e} of torch.")
    click.echo(f"Align the five points to {window.points.round(2).tolist()}.")


def _photos(source: Path) -> dict[Path, Path]:
    from byeglasses.removal.folders import photos_in, sharing_cores

    photos, others = photos_in(source)
    click.get_current_context().with_resource(sharing_cores(len(photos)))
    if others:
        click.echo(f"Skipping what is no photo that can be read: {some([*map(str, others)], 5)}.", err=True)
    return photos


def _each(
    photos: Iterable[Path], work: Callable[[Path], T], failed: dict[Path, str]
) -> Iterator[tuple[Path, T]]:
    from byeglasses.removal.folders import each

    for photo, result in each(photos, work):
        if isinstance(result, BadImageError):
            failed[photo] = str(result)
        else:
            yield photo, result


def _fail_if_any(failed: dict[Path, str]) -> None:
    if failed:
        raise UserError("\n".join(f"{photo}: {reason}." for photo, reason in failed.items()))


def _describe(faces: list[dict[str, Any]]) -> str:
    if not faces:
        return "no face found, so written unchanged"
    states = [f"glasses removed, eyes {face['eyes']}" if face["glasses"] else "no glasses" for face in faces]
    return "; ".join(f"face {number}: {state}" for number, state in enumerate(states, start=1))


COMMANDS = [remove, wear, extract, export]
