import csv
import shutil

import numpy as np
import pytest
from support import browser, face, fails, meglass, rof, save, succeeds

import byeglasses
from byeglasses.faces.photos import read_photo
from byeglasses.files import file_hash, read_json
from byeglasses.synthesis.occlusions import OCCLUSIONS

DLIB = ("--detector", "dlib")


def evaluate(folder, benchmark, *options):
    output = succeeds("evaluate", benchmark, folder / "set", *DLIB, "--json", folder / "out.json", *options)
    return read_json(folder / "out.json"), output


def test_other_systems_are_scored_by_file_name_in_one_table(tmp_path):
    meglass(tmp_path / "set")
    succeeds("evaluate", "meglass", tmp_path / "set", *DLIB, "--write-inputs", tmp_path / "same")
    inputs = sorted((tmp_path / "same").iterdir())
    for file in inputs:
        save(tmp_path / "blank/results" / f"{file.stem}.JPG", np.zeros((112, 92, 3), np.uint8))
    options = (
        "--remover",
        tmp_path / "same",
        "--remover",
        tmp_path / "blank",
        "--scores",
        tmp_path / "s.csv",
    )
    results, table = evaluate(tmp_path, "meglass", *options)
    same, blank = results["same"], results["blank"]
    assert len(inputs) == 24 and "glasses probes, same" in table and "glasses probes, blank" in table
    assert same["meglass/glasses/dlib/original/rank1"] == same["meglass/mixed/dlib/removed/rank1"] == 1
    assert same["meglass/glasses/dlib/removed/separation_change_high"] == 0  # paired
    assert blank["meglass/glasses/dlib/removed/rank1"] == 0  # faceless, and still counted
    assert blank["meglass/removed/no_face"] == 6
    assert not any("tar_" in name for name in same)  # 30 impostor pairs resolve no FAR
    with (tmp_path / "s.csv").open() as stream:
        assert len(list(csv.DictReader(stream))) == 2 * (3 * 6 + 2 * 12)
    inputs[0].unlink()
    assert inputs[0].stem in fails("evaluate", "meglass", tmp_path / "set", *DLIB, *options)


def test_weights_the_control_and_the_combined_path(tmp_path):
    meglass(tmp_path / "set")
    options = ("--remover", "shipped", "--remover", "control", "--combined", "--no-mixed")
    results, table = evaluate(tmp_path, "meglass", *options)
    change = "meglass/glasses/dlib/{}/separation_change"
    assert abs(results["control"][change.format("removed")]) < 0.5
    assert len({results["shipped"][change.format(s)] for s in ("removed", "combined", "mirrored")}) == 3
    assert "experiment R" in table and "mirror control" in table


def test_rof_has_both_protocols_and_a_gradcam_sheet(tmp_path):
    rof(tmp_path / "set")
    results, table = evaluate(tmp_path, "rof", "--gradcam", tmp_path / "cam.png")
    probes = {name.split("/")[1] for name in results if name.endswith("/eer")}
    drawn = ("neutral", "upper", "lower", "drawn_mask")
    assert probes == {"sunglasses", "masked", *drawn, *(f"{name}_2" for name in drawn)}
    assert results["rof/neutral/dlib/original/top1"] == 1
    assert "ROF protocol 2" in table
    assert read_photo((tmp_path / "cam.png").read_bytes()).shape[0] == 5 * 152


def test_lfw(tmp_path):
    for person in range(1, 11):
        for number in (1, 2):
            save(tmp_path / f"set/lfw/P_{person}/P_{person}_{number:04}.jpg", face(person, number))
    pairs = "".join(f"P_{n}\t1\t2\nP_{n}\t1\tP_{n % 10 + 1}\t2\n" for n in range(1, 11))
    (tmp_path / "set/pairs.txt").write_text("10\t1\n" + pairs)
    assert evaluate(tmp_path, "lfw")[0]["lfw/pairs/dlib/original/accuracy"] >= 0.9


def test_fid_of_two_folders(tmp_path):
    for number in range(1, 5):
        save(tmp_path / f"a/deep/{number}.PNG", face(1, number))
        save(tmp_path / f"b/{number}.png", face(2, number))

    def fid(other):
        succeeds(
            "fid", tmp_path / "a", tmp_path / other, "--weights", "torchvision", "--json", tmp_path / "f"
        )
        return read_json(tmp_path / "f")

    assert fid("a")["fid_tv"] < 1e-3 < 10 < fid("b")["fid_tv"]
    assert fid("b")["images"] == [4, 4] and "fid" not in fid("b")


def test_match_finds_people_behind_glasses():
    remover, blank = byeglasses.Remover(detector="dlib"), np.zeros((99, 99), np.uint8)
    scores = byeglasses.match(
        [face(4, 1), face(7, 4), blank], [face(7, 1), face(4, 4), face(1, 1)], remover=remover
    )
    assert scores[:2].argmax(1).tolist() == [1, 0]
    assert np.isneginf(scores[2]).all()


def test_match_knows_masked_people_and_keeps_their_scores_on_one_scale():
    people, remover = (1, 3, 5, 8, 9, 10), byeglasses.Remover(detector="dlib")
    bare = [face(person, 6) for person in people]
    masked = [OCCLUSIONS["mask"](photo, remover(photo).faces[0].points, 1)[0] for photo in bare]
    scores = byeglasses.match(bare + masked, [face(person, 1) for person in people], remover=remover)
    found = np.isfinite(scores[6:, 0])
    assert found.sum() >= 3 and (scores[6:].argmax(1) == range(6))[found].mean() > 0.6
    assert abs(np.median(scores[:6]) - np.median(scores[6:][found])) < 0.08


def test_curation_copies_the_right_person_once(tmp_path):
    source = tmp_path / "in/neutral/<b>ann"
    for number in (1, 2, 3):
        save(source / f"{number}.png", face(1, number))
    save(source / "again.jpg", face(1, 2), quality=70)
    save(source / "stranger.png", face(8, 1))
    save(source / "wall.png", np.zeros((99, 99), np.uint8))
    before = {file: file_hash(file) for file in source.iterdir()}
    succeeds("curate", tmp_path / "in", "-o", tmp_path / "out", *DLIB)
    assert sorted(f.name for f in tmp_path.glob("out/neutral/*/*")) == ["1.png.jpg", "2.png.jpg", "3.png.jpg"]
    assert before == {file: file_hash(file) for file in source.iterdir()}
    page = (tmp_path / "out/review.html").read_text()
    assert all(text in page for text in ("duplicate of", "too unlike", "no face", "&lt;b&gt;ann"))
    assert "not empty" in fails("curate", tmp_path / "in", "-o", tmp_path / "out", *DLIB)


@pytest.fixture(scope="module")
def rated(tmp_path_factory):
    """Two raters' files, saved by a real browser. One gives `good` a 5 and the other a 4."""
    folder = tmp_path_factory.mktemp("rate")
    for number in (1, 2):
        save(folder / f"portraits/{number}.png", face(2, number))
    systems = [
        part
        for n in ("good", "poor")
        for part in ("--remover", shutil.copytree(folder / "portraits", folder / n))
    ]
    succeeds("rate", "page", folder / "portraits", *systems, *DLIB, "-o", folder / "rate.html")
    with browser() as page:
        for best in (5, 4):
            page.goto((folder / "rate.html").as_uri())
            assert "poor" not in page.inner_text("body")
            assert not page.evaluate("document.forms[0].checkValidity()")
            for item, entry in read_json(folder / "rate.key.json")["items"].items():
                page.check(f"[name={item}][value='{best if entry['system'] == 'good' else 2}']")
            with page.expect_download() as download:
                page.click("button")
            download.value.save_as(folder / f"{best}.csv")
    return folder


@pytest.mark.parametrize(
    "saved", [str, lambda text: "\ufeffScores;;\r\n" + text.replace(",", ";").upper() + ";;"]
)
def test_ratings_become_mean_opinion_scores(rated, tmp_path, saved):
    (tmp_path / "4.csv").write_text(saved((rated / "4.csv").read_text()), "utf-8")
    table = succeeds("rate", "score", rated / "rate.key.json", rated / "5.csv", tmp_path / "4.csv")
    assert "good   | 4.50 ± 6.35" in table and "poor   | 2.00 ± 0.00" in table


def test_a_score_off_the_scale_is_refused(rated, tmp_path):
    (tmp_path / "a.csv").write_text((rated / "5.csv").read_text().replace(",5\n", ",6\n"))
    assert "from 1 to 5" in fails("rate", "score", rated / "rate.key.json", tmp_path / "a.csv")
