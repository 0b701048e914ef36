"""Split a workspace's results on the CelebA test people by CelebA's Male and Young attributes.

After `dvc repro evaluate`: python by_attribute.py RECOGNIZER
"""

import csv
import sys
from pathlib import Path

import numpy as np

from byeglasses.datasets.annotations import read_columns
from byeglasses.datasets.archive import Archive, stem
from byeglasses.evaluation.intervals import resample_people, weighted_mean, with_interval
from byeglasses.evaluation.tables import Table, as_text, cell
from byeglasses.pipeline.workspace import Workspace
from byeglasses.tables import read_table


def main(recognizer: str) -> None:
    workspace = Workspace.enter()
    celeba = Archive(Path(workspace.settings().ingest.celeba))
    listing = celeba.find("list_attr_celeba.txt", "list_attr_celeba.csv")
    labels = read_columns(celeba, str(listing), ["male", "young"], lambda cells: [c == "1" for c in cells])
    faces = read_table(workspace.data("faces")).select(["name", "person"]).to_pydict()
    person = dict(zip(faces["name"], faces["person"], strict=True))
    with workspace.result("scores.csv").open(encoding="utf-8") as stream:
        scores = [
            row
            for row in csv.DictReader(stream)
            if row["protocol"].startswith(f"celeba/glasses/{recognizer}/")
        ]
    names = [row["image"] for row in scores if row["protocol"].endswith("/original")]
    hits = {
        state: np.array([row["hit"] == "True" for row in scores if row["protocol"].endswith(state)], float)
        for state in ("original", "removed", "combined")
    }
    columns = {"rank1": hits["original"]} | {
        f"{s}/rank1_change": hits[s] - hits["original"] for s in ("removed", "combined")
    }
    male, young = np.array([labels[stem(name)] for name in names]).T
    rows = []
    for group, chosen in (("Male", male), ("not Male", ~male), ("Young", young), ("not Young", ~young)):
        people, owners = np.unique(np.array([person[name] for name in names])[chosen], return_inverse=True)
        weights = resample_people(len(people), 1000)
        cells = [
            cell(with_interval(k, weighted_mean(v[chosen], owners, weights)), k) for k, v in columns.items()
        ]
        rows.append([group, str(len(people)), str(chosen.sum()), *cells])
    header = ["Attribute", "People", "Photos", "Rank-1", "Change by removal", "Change by the combined path"]
    print(as_text(Table("", header, rows)))


if __name__ == "__main__":
    main(sys.argv[1])
