"""Commands that measure removers and recognizers."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from byeglasses.cli.options import EXISTING, FILE, NEW_FILE, NEW_FOLDER, detector_option, weights_file
from byeglasses.errors import UserError
from byeglasses.memory import keep_freed_memory
from byeglasses.settings import DetectorName, Evaluate, FidWeights

if TYPE_CHECKING:
    from byeglasses.evaluation.scorer import Edit, Photo, Scorer
    from byeglasses.removal.eraser import Eraser

_FID_WEIGHTS = click.Choice(["standard", "torchvision"])
_REMOVER_HELP = "none, shipped, control, a .safetensors file, a run's id, or a folder of results. Repeatable."
_no_cache_option = click.option("--no-cache", is_flag=True, help="Keep no embeddings or features on disk.")


@click.command()
@click.argument("benchmark", type=click.Choice(["meglass", "rof", "lfw"], case_sensitive=False))
@click.argument("path", type=EXISTING)
@click.option(
    "--recognizer",
    "recognizers",
    multiple=True,
    default=["dlib"],
    show_default=True,
    help="A name, or an .onnx or .yaml file. Repeatable.",
)
@click.option("--remover", "removers", multiple=True, default=["none"], show_default=True, help=_REMOVER_HELP)
@click.option("--combined", is_flag=True, help="Add the combined recognition path and its control.")
@click.option("--fid", type=_FID_WEIGHTS, help="meglass: also FID and KID, on these Inception weights.")
@click.option(
    "--mixed/--no-mixed", default=True, help="meglass: the mixed protocol, which needs every image removed."
)
@click.option("--pairs", type=FILE, help="lfw: the pairs file, if PATH does not hold it.")
@click.option("--json", "record", type=NEW_FILE, help="Write every figure.")
@click.option("--scores", type=NEW_FILE, help="Write each probe's scores as CSV.")
@click.option("--gradcam", type=NEW_FILE, help="Write a Grad-CAM sheet as PNG.")
@click.option(
    "--write-inputs", type=NEW_FOLDER, help="Write the pictures that a remover has to process, and stop."
)
@detector_option
@_no_cache_option
def evaluate(
    benchmark: str,
    path: Path,
    recognizers: tuple[str, ...],
    removers: tuple[str, ...],
    combined: bool,
    fid: FidWeights | None,
    mixed: bool,
    pairs: Path | None,
    record: Path | None,
    scores: Path | None,
    gradcam: Path | None,
    write_inputs: Path | None,
    detector: DetectorName | None,
    no_cache: bool,
) -> None:
    """Print a benchmark's tables, for any removers and recognizers."""
    from byeglasses.evaluation import removers as edits
    from byeglasses.evaluation import session
    from byeglasses.evaluation.combined import Combined
    from byeglasses.evaluation.protocol import write_images
    from byeglasses.evaluation.tables import as_text, tables_of
    from byeglasses.faces.photos import encode
    from byeglasses.files import write_bytes, write_json

    if fid and benchmark != "meglass":
        raise click.UsageError("--fid is for meglass. For any two folders, use `byeglasses fid`.")
    if benchmark == "lfw" and (combined or gradcam):
        raise click.UsageError("--combined and --gradcam are for meglass and rof.")
    scorer = _scorer(Evaluate(recognizers=recognizers, fid=fid or "standard"), detector, no_cache)
    if benchmark == "meglass":
        loaded = session.on_meglass(scorer, path, bool(fid), mixed)
    else:
        loaded = session.on_rof(scorer, path) if benchmark == "rof" else session.on_lfw(scorer, path, pairs)
    if write_inputs:
        edits.write_inputs(write_inputs, inputs := loaded.inputs())
        click.echo(f"Wrote {len(inputs)} pictures. Keep their names, and give the results to --remover.")
        return
    advice = (
        " With --no-mixed, only the glasses probes are needed." if benchmark == "meglass" and mixed else ""
    )
    systems = _systems([r for r in removers if r != "none"], scorer, loaded.inputs(), advice)
    if combined and not any(eraser for _, eraser in systems.values()):
        raise click.UsageError("--combined needs weights: give --remover shipped, a file or a run.")
    results = {
        name: loaded.score(edit, Combined(scorer, eraser) if combined and eraser else None)
        for name, (edit, eraser) in systems.items()
    } or {"none": loaded.score(None, None)}
    metrics = {name: found.metrics for name, found in results.items()}
    click.echo("\n\n".join(map(as_text, tables_of(metrics))))
    if record:
        write_json(record, metrics if len(metrics) > 1 else next(iter(metrics.values())))
    if scores:
        write_images(scores, results)
    if gradcam:
        if (sheet := loaded.gradcam()) is None:
            raise UserError("A Grad-CAM sheet needs two people who are in every set of probes.")
        write_bytes(gradcam, encode(sheet))


@click.command()
@click.argument("first", type=EXISTING)
@click.argument("second", type=EXISTING)
@click.option("--weights", type=_FID_WEIGHTS, default="standard", show_default=True)
@click.option("--json", "record", type=NEW_FILE)
@_no_cache_option
def fid(first: Path, second: Path, weights: FidWeights, record: Path | None, no_cache: bool) -> None:
    """FID and KID of two folders, with a floor from the two halves of the second."""
    from byeglasses.evaluation.distances import with_floor
    from byeglasses.evaluation.sources import folder_photos
    from byeglasses.files import write_json

    scorer, sets = _scorer(Evaluate(fid=weights), "dlib", no_cache), [*map(folder_photos, (first, second))]
    if min(map(len, sets)) < 2:
        raise UserError("Each folder needs at least two images.")
    a, b = (scorer.measure(photos, fid_images=len(photos), recognizers=[]).features for photos in sets)
    figures = with_floor(a, b, weights)
    click.echo(f"{len(a)} images against {len(b)}, on the {weights} Inception weights")
    click.echo("\n".join(f"{name}: {value:.6g}" for name, value in figures.items()))
    if record:
        write_json(record, figures | {"images": [len(a), len(b)], "weights": weights})


@click.group()
def rate() -> None:
    """Run an opinion study: write a blind rating page, then score what raters send back."""


@rate.command()
@click.argument("portraits", type=EXISTING)
@click.option("--remover", "removers", multiple=True, required=True, help=_REMOVER_HELP)
@click.option("-o", "--output", type=NEW_FILE, default="rate.html", show_default=True)
@click.option(
    "--count", type=click.IntRange(1, 200), default=7, show_default=True, help="Portraits, drawn at random."
)
@detector_option
def page(
    portraits: Path, removers: tuple[str, ...], output: Path, count: int, detector: DetectorName | None
) -> None:
    """Write the page for raters, and beside it the key, which stays with you."""
    import random

    from byeglasses.evaluation.opinion import write_page
    from byeglasses.evaluation.sources import folder_photos

    photos = folder_photos(portraits)
    systems = _systems(removers, _scorer(Evaluate(), detector, no_cache=True), photos)
    chosen = random.sample(photos, min(count, len(photos)))
    key = write_page(output, chosen, {name: edit for name, (edit, _) in systems.items()})
    click.echo(f"Send {output} to the raters. Keep {key}.")


@rate.command()
@click.argument("key", type=FILE)
@click.argument("ratings", type=FILE, nargs=-1, required=True)
def score(key: Path, ratings: tuple[Path, ...]) -> None:
    """Turn the returned CSV files into mean opinion scores."""
    from byeglasses.evaluation.opinion import opinion_scores
    from byeglasses.evaluation.tables import as_text

    click.echo(as_text(opinion_scores(key, ratings)))


@click.command()
@click.argument("source", type=EXISTING)
@click.option("-o", "--output", type=NEW_FOLDER, required=True)
@click.option("--recognizer", default="dlib", show_default=True)
@click.option(
    "--neutral", type=float, help="The least similarity of a neutral photo. [default: 0.5; dlib 0.4]"
)
@click.option("--occluded", type=float, help="The least of an occluded one. [default: 0.2; dlib 0.3]")
@detector_option
def curate(
    source: Path,
    output: Path,
    recognizer: str,
    neutral: float | None,
    occluded: float | None,
    detector: DetectorName | None,
) -> None:
    """Copy the photos that show the right person, without duplicates, cropped to the face."""
    from byeglasses.datasets.curate import THRESHOLDS, curate
    from byeglasses.faces.detect import best_detector
    from byeglasses.networks.recognizers import load_recognizer

    judge = load_recognizer(recognizer)
    usual = THRESHOLDS[judge.metric]
    thresholds = usual[0] if neutral is None else neutral, usual[1] if occluded is None else occluded
    entries = curate(source, output, judge, detector or best_detector(), thresholds)
    kept = sum(bool(entry.copy) for entry in entries)
    click.echo(f"Kept {kept} of {len(entries)} photos. Check them in {output / 'review.html'}.")


def _scorer(settings: Evaluate, detector: DetectorName | None, no_cache: bool) -> "Scorer":
    from byeglasses.evaluation.scorer import Scorer
    from byeglasses.faces.detect import best_detector
    from byeglasses.networks.tensors import choose_device
    from byeglasses.store import cache_folder

    keep_freed_memory()
    cache = None if no_cache else cache_folder() / "vectors.db"
    return Scorer(settings, detector or best_detector(), cache, choose_device())


def _systems(
    references: Sequence[str], scorer: "Scorer", inputs: Sequence["Photo"], advice: str = ""
) -> dict[str, tuple["Edit", "Eraser | None"]]:
    """Every remover is opened, and so checked, before any is scored."""
    from byeglasses.evaluation import removers
    from byeglasses.evaluation.scorer import unedited
    from byeglasses.removal.eraser import Eraser

    systems: dict[str, tuple[Edit, Eraser | None]] = {}
    short = [Path(reference).name for reference in references]
    for reference, name in zip(references, short, strict=True):
        name = name if name and short.count(name) == 1 else reference
        if reference in ("none", "control"):
            systems[name] = removers.warped_back(scorer) if reference == "control" else unedited, None
        elif reference != "shipped" and (Path(reference).is_dir() or reference.lower().endswith(".zip")):
            systems[name] = removers.from_folder(Path(reference), inputs, advice), None
        else:
            eraser = Eraser.load(weights_file(reference), "auto")
            systems[name] = removers.from_eraser(eraser, scorer), eraser
    return systems


COMMANDS = [evaluate, fid, rate, curate]
