"""Train one of the paper's supporting networks, and measure it on faces that were held back."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from tqdm import tqdm

from byeglasses.datasets.celebamask import CLASSES, FACE_PARTS, GLASSES
from byeglasses.datasets.splits import stable_order
from byeglasses.errors import UserError
from byeglasses.evaluation.matching import match
from byeglasses.evaluation.synthetic import iou
from byeglasses.faces.photos import decode
from byeglasses.files import fingerprint, write_json
from byeglasses.networks.bisenet import load_bisenet
from byeglasses.networks.export import export_onnx
from byeglasses.networks.extractors import MobileFaceNet, ResNet34
from byeglasses.networks.recognizers import Recognizer, load_recognizer, similarity
from byeglasses.networks.tensors import choose_device
from byeglasses.networks.weights import load_weights, save_weights
from byeglasses.pipeline.job import run_folder
from byeglasses.pipeline.provenance import code_hash, table_hash
from byeglasses.pipeline.workspace import Workspace
from byeglasses.settings import Identities, Settings, Support
from byeglasses.tables import read_table, row_at
from byeglasses.training.run import train
from byeglasses.training.supervised import Identifying, Learner, Parsing, Task

_HELD_BACK, _MOST_HELD_BACK = 0.2, 200  # a share of the people, or of the labelled faces with glasses
_PHOTOS_EACH = 10
# Each recognizer's class, its crop, and its name in metrics.
_RECOGNIZERS: dict[str, tuple[type[ResNet34 | MobileFaceNet], str, str]] = {
    "resnet34": (ResNet34, "face", "identity"),
    "mobilefacenet": (MobileFaceNet, "arcface", "own-mobilefacenet"),
}


def train_parser(workspace: Workspace, settings: Settings, folder: Path) -> dict[str, float]:
    faces = read_table(workspace.data("faces"))
    labelled = np.flatnonzero(faces["labels"].is_valid().to_numpy() & (faces["split"].to_numpy() == "train"))
    names, glasses = faces["name"].to_pylist(), faces["glasses"].to_numpy()
    held = _hold_back([names[row] for row in labelled[glasses[labelled]]])
    if not held:
        raise UserError("bisenet needs labelled faces, some with glasses. Set ingest.celebamask.")
    is_held = np.array([names[row] in held for row in labelled])
    weights = _fit(workspace, settings, "bisenet", lambda: Parsing(faces, labelled[~is_held]))
    network = load_bisenet(weights)
    save_weights(folder / "weights.safetensors", network, {"classes": len(CLASSES)})
    rows = [row_at(faces, index) for index in labelled[is_held]]
    pairs = [(network.labels([decode(row["image"])])[0], decode(row["labels"])) for row in rows]

    found, truth = map(np.stack, zip(*pairs, strict=True))
    return {
        "glasses_iou": iou(
            found == GLASSES, truth == GLASSES
        ),  # over all pixels, as parsing benchmarks have it
        "glasses_iou_per_image": float(np.mean([iou(a == GLASSES, b == GLASSES) for a, b in pairs])),
        "face_iou": iou(np.isin(found, FACE_PARTS), np.isin(truth, FACE_PARTS)),
        "held_back": len(rows),
    }


def train_recognizer(name: str, workspace: Workspace, settings: Settings, folder: Path) -> dict[str, float]:
    """On `ingest.identities` or, without that, on the named people of the training split."""
    faces, section = read_table(workspace.data("faces")), getattr(settings, name)
    assert isinstance(section, Identities)
    (kind, template, label), size = _RECOGNIZERS[name], section.size
    splits, people = faces["split"].to_numpy(), faces["person"].to_pylist()
    rows = np.flatnonzero(splits == ("identities" if "identities" in splits else "train"))
    photos = Counter(people[row] for row in rows if people[row])
    held = _hold_back([person for person, count in photos.items() if count > 1])
    if len(held) < 2:
        raise UserError(f"{name} needs ten or more people with several photos each. Set ingest.identities.")
    taught = np.array([row for row in rows if people[row] and people[row] not in held])
    weights = _fit(workspace, settings, name, lambda: Identifying(kind, size, faces, taught))
    network, _ = load_weights(weights, "recognizer", lambda header: kind(header["size"]))
    export_onnx(network, network.template, ["embedding"], folder / f"{label}.onnx")
    write_json(folder / f"{label}.yaml", {"file": f"{label}.onnx", "template": template, "size": size})
    tested = [int(row) for row in rows if people[row] in held]
    figures = {
        key: _eer(load_recognizer(spec), faces, tested)
        for key, spec in (("eer", str(folder / f"{label}.yaml")), ("dlib_eer", "dlib"))
    }
    save_weights(folder / "weights.safetensors", network, {"size": size} | figures)
    return figures | {"held_back": len(held), "people": len(photos) - len(held), "images": len(taught)}


def _hold_back(names: Sequence[str]) -> set[str]:
    return set(sorted(names, key=stable_order)[: min(int(len(names) * _HELD_BACK), _MOST_HELD_BACK)])


def _fit(workspace: Workspace, settings: Settings, name: str, build: Callable[[], Task]) -> Path:
    section: Support = getattr(settings, name)
    code = code_hash("byeglasses.training.supervised")
    folder = run_folder(
        workspace, fingerprint(name, asdict(section), table_hash(workspace.data("faces")), code)
    )
    torch.manual_seed(0)
    learner = Learner(build(), section, choose_device(settings.train.device))
    with tqdm(desc=f"Training {name}", total=learner.steps, unit="step", mininterval=2) as bar:
        list(train(learner, folder, learner.steps, lambda step: bar.update(step - bar.n)))
    return folder.weights(learner.steps)


def _eer(recognizer: Recognizer, faces: pa.Table, rows: Sequence[int]) -> float:
    """Each person's first photo against some more of everybody's."""
    seen: Counter[str] = Counter()
    vectors, people, first = [], [], []
    for row in (row_at(faces, index) for index in rows):
        seen[row["person"]] += 1
        if seen[row["person"]] <= _PHOTOS_EACH:
            crop = recognizer.crop(decode(row["image"]), np.reshape(row["points"], (5, 2)))
            vectors.append(recognizer.embed([crop])[0])
            people.append(row["person"])
            first.append(seen[row["person"]] == 1)
    embeddings, numbers, gallery = (
        np.stack(vectors),
        np.unique(people, return_inverse=True)[1],
        np.array(first),
    )
    blocks = similarity(embeddings[~gallery], embeddings[gallery], recognizer.metric)
    matches = match(blocks, numbers[~gallery], numbers[gallery], keep_all=True)
    return float(matches.eer(np.ones((1, len(seen))))[0])
