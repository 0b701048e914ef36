"""The one format of every data stage: a folder of Arrow shards, written as a stream and read by offset."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from byeglasses.errors import UserError
from byeglasses.files import atomic

FORMAT = b"1"
_BATCH_ROWS = 128
_SHARD_BATCHES = 200

Row = dict[str, Any]


def write_table(folder: Path, columns: Mapping[str, pa.DataType], rows: Iterable[Row]) -> None:
    """Write `rows`, holding one batch in memory. Keys that are not in `columns` are dropped."""
    schema = pa.schema(columns, metadata={b"format": FORMAT})
    stream = iter(rows)
    with atomic(folder) as draft:
        draft.mkdir()
        shard, full = 0, True
        while full:
            with pa.ipc.new_file(str(draft / f"{shard:04}.arrow"), schema) as writer:
                for _ in range(_SHARD_BATCHES):
                    batch = list(islice(stream, _BATCH_ROWS))
                    if not (full := bool(batch)):
                        break
                    writer.write_batch(pa.RecordBatch.from_pylist(batch, schema))
            shard += 1


def shards(folder: Path) -> list[Path]:
    if found := sorted(folder.glob("*.arrow")):
        return found
    raise UserError(f"{folder} has not been made yet. Run `dvc repro synthesize` or `dvc pull`.")


def read_table(folder: Path) -> pa.Table:
    """Map the shards into memory: a cell is read from disk only when it is used."""
    try:
        parts = [pa.ipc.open_file(pa.memory_map(str(shard))).read_all() for shard in shards(folder)]
    except pa.ArrowInvalid as error:
        raise UserError(f"{folder} is damaged. Run `dvc checkout --force` to restore it.") from error
    if parts[0].schema.metadata[b"format"] != FORMAT:
        raise UserError(f"{folder} was written by a newer byeglasses. Upgrade to read it.")
    return pa.concat_tables(parts)


def each_row(table: pa.Table) -> Iterator[Row]:
    for batch in table.to_batches():
        yield from batch.to_pylist()


def row_at(table: pa.Table, index: int) -> Row:
    return table.slice(index, 1).to_pylist()[0]
