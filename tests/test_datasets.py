import csv
import shutil

import numpy as np
import pytest
from PIL import Image
from support import ROOT, face, fails, save, set_params, succeeds

from byeglasses.datasets import celeba, celebamask, people, splits
from byeglasses.datasets.archive import Archive
from byeglasses.datasets.record import Record
from byeglasses.errors import UserError
from byeglasses.faces.geometry import FACE
from byeglasses.faces.photos import read_photo
from byeglasses.files import file_hash
from byeglasses.tables import read_table

OFFICIAL = "2\nBald Eyeglasses Young\n000001.jpg -1  1 -1\n000002.jpg  1 -1  1\n"
KAGGLE = "image_id,Bald,Eyeglasses,Young\n000001.jpg,-1,1,-1\n000002.jpg,1,-1,1\n"


def celeba_with(folder, name, text):
    for number in (1, 2):
        save(folder / f"img_align_celeba/img_align_celeba/00000{number}.jpg", face(1, number))
    (folder / name).write_bytes(text.encode())
    return folder


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list_attr_celeba.txt", OFFICIAL),
        ("list_attr_celeba.txt", "\ufeff" + OFFICIAL.replace("\n", "\r\n\r\n")),
        ("list_attr_celeba.csv", KAGGLE),
        (
            "LIST_ATTR_CELEBA.CSV",
            "My attributes;;;\n" + KAGGLE.replace(",", ";").upper().replace("JPG", "jpg"),
        ),
        ("list_attr_celeba.csv", KAGGLE.replace(",", "\t")),
    ],
)
def test_celeba_attributes_as_people_save_them(tmp_path, name, text):
    assert [r.glasses for r in celeba.read(Archive(celeba_with(tmp_path, name, text)))] == [True, False]


def test_a_heading_in_two_words_does_not_shift_the_columns(tmp_path):
    text = "Bald Eyeglasses Wearing Hat\n000001.jpg -1 1 -1\n000002.jpg 1 -1 1\n"
    with pytest.raises(UserError, match="line 2"):
        celeba.read(Archive(celeba_with(tmp_path, "list_attr_celeba.txt", text)))


def test_a_broken_celeba_line_is_named(tmp_path):
    with pytest.raises(UserError, match="line 3"):
        celeba.read(
            Archive(celeba_with(tmp_path, "list_attr_celeba.csv", KAGGLE.replace("1,-1,1\n", "1,x,1\n")))
        )


def test_a_zip_reads_as_its_folder_with_landmarks_people_and_splits(tmp_path):
    folder = celeba_with(tmp_path / "set", "list_attr_celeba.txt", OFFICIAL)
    (folder / "identity_CelebA.txt").write_text("000001.jpg 7\n000002.jpg 8\n")
    (folder / "list_eval_partition.txt").write_text("000001.jpg 0\n000002.jpg 2\n")
    (folder / "list_landmarks_align_celeba.txt").write_text("1\n000001.jpg 1 2 3 4 5 6 7 8 9 10\n")
    records = celeba.read(Archive(folder))
    shutil.make_archive(tmp_path / "set", "zip", folder)
    assert celeba.read(Archive(tmp_path / "set.zip")) == records
    assert [(r.person, r.split) for r in records] == [("celeba/7", "train"), ("celeba/8", "test")]
    assert records[0].points == list(range(1, 11))


def test_celebamask_parts_and_both_merged_orders_agree(tmp_path):
    labels = np.ones((64, 64), np.uint8)
    labels[30:42, 26:38], labels[20:28, 10:54] = 2, celebamask.GLASSES
    for number in range(3):
        save(tmp_path / f"images/{number}.jpg", face(1, 1))
    save(tmp_path / "labels/0.png", labels)
    save(tmp_path / "labels/1.png", np.array([0, 1, 10, 6], np.uint8)[labels])
    for index, part in enumerate(("skin", "nose", "eye_g"), start=1):
        save(tmp_path / f"anno/0/00002_{part}.png", (labels == index).astype(np.uint8) * 255)
    records = celebamask.read(archive := Archive(tmp_path))
    assert [record.glasses for record in records] == [True] * 3
    assert all((celebamask.read_labels(archive, record.labels) == labels).all() for record in records)


def test_a_wrapping_folder_is_nobodys_name(tmp_path):
    for name in ("all/ann/1.JPG", "all/ann/Glasses/2.jpg", "all/bob/1.png", "all/bob/._1.png"):
        save(tmp_path / name, face(1, 1), format="PNG")
    found = [(record.person, record.glasses) for record in people.read(Archive(tmp_path))]
    assert found == [("people/ann", False), ("people/ann", True), ("people/bob", False)]


def test_only_the_papers_split_puts_people_in_two():
    records = [Record("people", f"{p}/{n}", str(p), n == 0) for p in range(20) for n in range(3)]
    splits.by_person(records, 0.4)
    assert splits.people_in_two_splits(records) == 0
    assert [sum(r.split == split for r in records) for split in ("train", "val", "test")] == [36, 12, 12]
    splits.as_in_paper(records)
    assert splits.people_in_two_splits(records) == 20


def test_bad_images_are_set_aside_and_a_turned_photo_is_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "params.yaml", tmp_path)
    own, exif = tmp_path / "my pèople", Image.Exif()
    exif[274] = 6
    save(own / "ann/upright.png", face(1, 1))
    save(own / "ann/turned.png", np.rot90(face(1, 1)), exif=exif)
    save(own / "bob/wall.png", np.full((90, 90, 3), 99, np.uint8))
    (own / "bob/broken.jpg").write_bytes(b"\xff\xd8 no")
    before = {file: file_hash(file) for file in own.rglob("*.*")}
    set_params(tmp_path, {"ingest.sample": False})
    assert "no faces to train on" in fails("stage", "ingest")
    set_params(tmp_path, {"ingest.people": str(own)})
    succeeds("stage", "ingest")
    succeeds("stage", "align")
    with (tmp_path / "results/rejected.csv").open() as stream:
        reasons = {row["name"]: row["reason"] for row in csv.DictReader(stream)}
    assert reasons == {"bob/broken.jpg": "not a readable image", "bob/wall.png": "no face found"}
    turned, upright = read_table(tmp_path / "data/faces").to_pylist()
    assert turned["image"] == upright["image"]
    assert read_photo(upright["image"]).shape == (256, 256, 3)
    assert np.abs(np.reshape(upright["points"], (5, 2)) - FACE.points).max() < 12
    assert before == {file: file_hash(file) for file in own.rglob("*.*")}


def test_the_sample_has_all_three_poses_and_no_person_in_two_splits(workspace):
    faces = read_table(workspace / "data/faces").to_pydict()
    assert len(faces["name"]) > 385
    assert set(faces["pose"]) == {"left-front", "frontal", "right-front"}
    assert len(set(zip(faces["person"], faces["split"], strict=True))) == 40
