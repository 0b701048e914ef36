import math

import cv2
import numpy as np
import pytest
import torch
from support import fails, set_params, succeeds

from byeglasses.datasets import align
from byeglasses.datasets.celebamask import GLASSES
from byeglasses.faces.landmarks import outline
from byeglasses.faces.photos import decode, encode
from byeglasses.files import read_json
from byeglasses.networks.extractors import MobileFaceNet
from byeglasses.tables import read_table, write_table
from byeglasses.training.supervised import arcface_loss

BRIEF = {"enabled": True, "epochs": 0.05, "batch": 4, "size": 32}


def test_arcface_adds_its_margin_to_the_right_angle_only():
    loss = arcface_loss(torch.tensor([[3.0, 3.0]]), torch.eye(2), torch.tensor([0]), 0.5)
    gap = 64 * (math.cos(math.pi / 4) - math.cos(math.pi / 4 + 0.5))
    assert loss.item() == pytest.approx(math.log1p(math.exp(gap)), rel=1e-4)


def test_mobilefacenet_has_the_published_size():
    network = MobileFaceNet(112)
    assert network(torch.rand(2, 3, 112, 112)).shape == (2, 128)
    assert sum(parameter.numel() for parameter in network.parameters()) == pytest.approx(1e6, rel=0.03)


def test_a_weak_extractor_is_used_only_when_asked_for(scratch):
    set_params(
        scratch,
        {"resnet34": BRIEF, "train.steps": 1, "train.extractor": "models/resnet34/weights.safetensors"},
    )
    succeeds("stage", "resnet34")
    figures = read_json(scratch / "results/resnet34.json")
    assert figures["resnet34/eer"] > figures["resnet34/dlib_eer"]
    assert "weaker than dlib" in fails("stage", "train")
    set_params(
        scratch, {"train.weak_extractor": True, "evaluate.recognizers": ["models/resnet34/identity.yaml"]}
    )
    succeeds("stage", "train")
    assert "with identity (experiment R" in succeeds("stage", "evaluate")


def test_the_parser_labels_faces_that_have_no_labels(scratch):
    set_params(scratch, {"bisenet": {"enabled": True, "epochs": 2, "batch": 2}})
    assert "needs labelled faces" in fails("stage", "bisenet")
    rows = [row for row in read_table(scratch / "data/faces").to_pylist() if row["glasses"]][:14]
    for row in rows[:12]:
        labels = outline(np.reshape(row["landmarks"], (68, 2))) // 255
        row |= {"split": "train", "labels": encode(cv2.rectangle(labels, (56, 80), (200, 135), GLASSES, -1))}
    write_table(scratch / "data/faces", align.COLUMNS, rows)
    succeeds("stage", "bisenet")
    succeeds("stage", "parse")
    assert read_json(scratch / "results/bisenet.json")["bisenet/glasses_iou"] > 0.4
    found = decode(read_table(scratch / "data/shapes")["glasses"][13].as_py())
    assert found[105, 128] == 255 and found[220, 128] == 0
