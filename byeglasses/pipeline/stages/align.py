"""Align every face, and set aside the images that cannot be used."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow.compute as pc

from byeglasses.datasets import align
from byeglasses.datasets.archive import Archive
from byeglasses.datasets.ingest import BENCHMARKS, open_sources
from byeglasses.datasets.overlap import evaluated_lookalikes
from byeglasses.errors import BadImageError, UserError
from byeglasses.faces.photos import encode, read_photo
from byeglasses.files import atomic, write_csv, write_json
from byeglasses.pipeline.workspace import Workspace
from byeglasses.settings import Settings
from byeglasses.tables import Row, each_row, read_table, write_table

_BENCHMARK_COLUMNS = {
    name: align.COLUMNS[name] for name in ("source", "name", "person", "split", "glasses", "image")
}


def run(workspace: Workspace, settings: Settings) -> None:
    manifest, archives = read_table(workspace.data("manifest")), open_sources(settings.ingest)
    is_benchmark = pc.field("source").isin(BENCHMARKS)
    rejected: list[Row] = []

    def accepted(rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            if "reason" in row:
                rejected.append({key: row[key] for key in ("source", "name", "reason")})
            else:
                yield row

    faces, detector = workspace.data("faces"), settings.align.detector
    with atomic(faces) as draft:
        aligned = align.align_all(manifest.filter(~is_benchmark), archives, detector)
        write_table(draft, align.COLUMNS, accepted(aligned))
        if lookalikes := evaluated_lookalikes(read_table(draft)):
            rows, reason = each_row(read_table(draft)), {"reason": "looks like a validation or test person"}
            marked = (row | reason if n in lookalikes else row for n, row in enumerate(rows))
            write_table(draft, align.COLUMNS, accepted(marked))

    originals = (
        _original(row, archives[row["source"]], rejected) for row in each_row(manifest.filter(is_benchmark))
    )
    write_table(workspace.data("benchmarks"), _BENCHMARK_COLUMNS, originals)

    poses = Counter(read_table(faces)["pose"].to_pylist())
    write_csv(workspace.result("rejected.csv"), ["source", "name", "reason"], rejected)
    write_json(
        workspace.result("align.json"), {"faces": poses, "rejected": Counter(r["reason"] for r in rejected)}
    )
    print(f"Aligned {poses.total()} faces. Set {len(rejected)} aside: see results/rejected.csv.")
    if not poses:
        raise UserError("No image has a usable face.")


def _original(row: Row, archive: Archive, rejected: list[Row]) -> Row:
    """A benchmark keeps its denominator: an unreadable image becomes a blank, which matches nobody."""
    try:
        content = archive.read(row["name"])
        read_photo(content)
    except BadImageError as error:
        rejected.append({"source": row["source"], "name": row["name"], "reason": str(error)})
        content = encode(np.zeros((120, 120, 3), np.uint8))
    return row | {"image": content}
