import struct
import sys
import threading
import zlib
from collections import Counter

import cv2
import numpy as np
import onnxruntime
import pyarrow as pa
import pytest
import skimage.data
import tifffile
import torch
from PIL import ExifTags, Image, ImageCms
from support import face, fails, hopper, run, save, succeeds

from byeglasses import Remover, UserError, store
from byeglasses.datasets import align, parse
from byeglasses.faces import detect
from byeglasses.faces.geometry import EYES, invert, warp
from byeglasses.faces.photos import read_photo
from byeglasses.files import read_json
from byeglasses.networks.generators import load_generator
from byeglasses.networks.tensors import to_tensor
from byeglasses.removal.engines import SHIPPED, load_engine, torch_engine
from byeglasses.settings import Pool
from byeglasses.synthesis.occlusions import OCCLUSIONS
from byeglasses.synthesis.pool import gather

DLIB = ("--detector", "dlib")
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
PHOTO, BARE = hopper()[60:380, 110:410].copy(), skimage.data.astronaut()[20:240, 120:330].copy()
BAND = np.s_[85:185]  # the rows of PHOTO that its glasses lie in


@pytest.fixture(scope="module")
def remover():
    return Remover(detector="dlib")


def remove(source, target, *options):
    return succeeds("remove", source, "-o", target, *DLIB, *options)


def only_the_band_differs(before, after):
    changed = np.atleast_3d(np.asarray(before) != np.asarray(after)).any(2)
    return changed[BAND].sum() == changed.sum() > 1000


def private_exif(orientation=1):
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: (52.0, 31.0, 12.0)}
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Artist] = orientation, "Ann"
    return exif


def test_the_shipped_weights_are_small():
    assert SHIPPED.stat().st_size <= 12e6


def test_the_shipped_graph_is_the_generator_and_needs_no_torch(tmp_path):
    x = to_tensor([PHOTO[85:181, 50:242]]).contiguous().numpy() * 2 - 1
    graph, module = load_engine(SHIPPED), torch_engine(*load_generator(SHIPPED))
    for ours, expected in zip(graph.run(x), module.run(x), strict=True):
        assert np.abs(ours - expected).max() < 1e-3, "Run experiments/ship.py"
    absent = "import sys; sys.modules.update(dict.fromkeys(('torch', 'ray', 'mlflow', 'dvc')))"
    program = f"{absent}; from byeglasses.cli import main; main()"
    command = (sys.executable, "-c", program, "remove", save(tmp_path / "a.png", PHOTO), "-o", "b.png")
    assert "glasses removed" in run(tmp_path, *command, *DLIB)


def test_arrays_images_and_paths_give_the_same(remover, tmp_path):
    array = PHOTO.copy()
    results = [remover(photo) for photo in (array, Image.fromarray(PHOTO), save(tmp_path / "a.png", PHOTO))]
    assert all((result.pixels == results[0].pixels).all() for result in results)
    assert only_the_band_differs(PHOTO, results[0].pixels) and (array == PHOTO).all()
    assert [(found.glasses, found.eyes) for found in results[0].faces] == [(True, "seen")]
    with pytest.raises(UserError, match="uint8"):
        remover(PHOTO / 255)


@pytest.mark.parametrize(("kind", "eyes"), [("glasses", "seen"), ("sunglasses", "invented")])
def test_the_result_is_near_the_true_face_and_says_whose_eyes_it_has(remover, kind, eyes):
    worn, mask = OCCLUSIONS[kind](BARE, remover(BARE).faces[0].points, 3)
    result = remover(worn)
    before, after = (cv2.absdiff(picture, BARE)[mask > 0].mean() for picture in (worn, result.pixels))
    assert after < 0.6 * before
    assert result.faces[0].eyes == eyes
    assert (result.mask & mask).sum() > 0.75 * (result.mask | mask).sum()


@pytest.mark.parametrize("detector", ["dlib", "yunet"])
def test_every_face_of_a_group_and_a_tilted_one(detector):
    if detector == "yunet" and detect.best_detector() != detector:
        pytest.skip("YuNet cannot be downloaded")
    remover = Remover(detector=detector)
    tilted = cv2.warpAffine(PHOTO, cv2.getRotationMatrix2D((150, 160), 20, 1), (300, 320))
    group = np.hstack([PHOTO, tilted, cv2.resize(BARE, (300, 320))])
    result = remover(group)
    assert [found.glasses for found in sorted(result.faces, key=lambda f: f.points[0, 0])] == [
        True,
        True,
        False,
    ]
    assert (result.pixels[:, 600:] == group[:, 600:]).all()


def test_bare_faces_are_left_untouched(remover):
    people = (1, 3, 5, 8, 9, 10, 11, 12, 15, 16, 18, 21, 22, 23, 24, 25, 26, 29, 30, 32, 33, 35, 38, 39, 40)
    photos = [face(person, number) for person in people for number in (1, 3, 6, 9)]
    assert sum((remover(photo).pixels == photo).all() for photo in photos) >= 98


def test_a_24_megapixel_portrait_keeps_its_detail(remover):
    large = cv2.resize(PHOTO, (4740, 5056), interpolation=cv2.INTER_CUBIC)
    large = cv2.add(large, np.random.default_rng(0).integers(0, 12, large.shape, np.uint8))  # pores
    result = remover(large)
    points = result.faces[0].points
    frame = (
        warp(result.faces[0].patch.replaced, invert(EYES.fit(points)), 4740, 5056, cv2.BORDER_CONSTANT) > 0.99
    )
    x, y = points[0].round().astype(int)
    before, after = (np.abs(cv2.Laplacian(p[..., 1], cv2.CV_16S)) for p in (large, result.pixels))
    for place in (np.s_[y - 50 : y + 50, x - 90 : x + 90], frame):
        assert 0.7 < after[place].mean() / before[place].mean() < 1.4
    steps = np.abs(np.diff(result.pixels[..., 1].astype(np.int16) - large[..., 1], axis=0))
    assert steps.max() < 40  # no seam


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("é 写真.PNG", "RGB"),
        ("a.png", "L"),
        ("a.png", "RGBA"),
        ("a.png", "LA"),
        ("a.TIF", "CMYK"),
        ("a.webp", "RGBA"),
    ],
)
def test_a_lossless_photo_keeps_its_mode_alpha_and_other_pixels(tmp_path, name, mode):
    image, profile = Image.fromarray(PHOTO).convert(mode), PROFILE if "RGB" in mode else None
    if "A" in mode:
        image.putalpha(Image.linear_gradient("L").resize(image.size))
    image.save(tmp_path / name, icc_profile=profile, lossless=True, exact=True)
    remove(tmp_path / name, tmp_path / "out" / name)
    result = Image.open(tmp_path / "out" / name)
    assert (result.mode, result.info.get("icc_profile")) == (mode, profile)
    assert only_the_band_differs(image, result)
    assert "A" not in mode or result.getchannel("A").tobytes() == image.getchannel("A").tobytes()


def test_a_palette_gains_colours(tmp_path):
    (image := Image.fromarray(PHOTO).quantize()).save(tmp_path / "a.png")
    remove(tmp_path / "a.png", tmp_path / "b.png")
    assert only_the_band_differs(image.convert("RGB"), Image.open(tmp_path / "b.png"))


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_sixteen_bits_stay(tmp_path, suffix, channels):
    samples = np.dstack([PHOTO[..., ::-1], np.full(PHOTO.shape[:2], 255)])[..., :channels].squeeze()
    deep = samples.astype(np.uint16) * 256 + np.random.default_rng(0).integers(
        256, size=samples.shape, dtype=np.uint16
    )
    cv2.imwrite(tmp_path / f"a{suffix}", deep)
    remove(tmp_path / f"a{suffix}", tmp_path / f"b{suffix}")
    assert only_the_band_differs(deep, cv2.imread(tmp_path / f"b{suffix}", cv2.IMREAD_UNCHANGED))


def test_a_turned_sixteen_bit_photo_keeps_its_profile(tmp_path):
    deep = PHOTO.astype(np.uint16) * 256 + 7
    tifffile.imwrite(tmp_path / "a.tif", np.rot90(deep), iccprofile=PROFILE, extratags=[(274, "H", 1, 6)])
    remove(tmp_path / "a.tif", tmp_path / "b.png")
    assert only_the_band_differs(deep, cv2.imread(tmp_path / "b.png", cv2.IMREAD_UNCHANGED)[..., ::-1])
    assert Image.open(tmp_path / "b.png").info["icc_profile"] == PROFILE


@pytest.mark.parametrize("name", ["a.JPG", "a.heic", "a.webp", "a.png"])
def test_a_phone_photo_is_turned_and_loses_its_location(remover, tmp_path, name):
    save(
        tmp_path / name,
        np.rot90(PHOTO),
        exif=private_exif(6).tobytes(),
        icc_profile=PROFILE,
        quality=95,
        xmp=b"<secret/>",
    )
    remove(tmp_path / name, target := tmp_path / "out" / name)
    result = Image.open(target)
    assert cv2.absdiff(np.asarray(result), remover(PHOTO).pixels).mean() < 4
    assert {tag: value for tag, value in result.getexif().items() if value != 1} == {
        ExifTags.Base.Artist: "Ann"
    }
    assert result.info["icc_profile"] == PROFILE and b"secret" not in target.read_bytes()


@pytest.mark.parametrize("name", ["a.jpg", "a.heic"])
def test_a_photo_with_no_face_is_unchanged_but_for_what_is_private(tmp_path, name):
    exif = private_exif(6).tobytes() + b"\xff\xd8thumbnail\xff\xd9"
    source = save(tmp_path / name, hopper()[400:], exif=exif, progressive=True)
    assert "no face found" in remove(source, target := tmp_path / "out" / name)
    assert (read_photo(target.read_bytes()) == read_photo(source.read_bytes())).all()
    assert (
        ExifTags.IFD.GPSInfo not in Image.open(target).getexif() and b"thumbnail" not in target.read_bytes()
    )


def test_one_bad_file_stops_no_other(tmp_path):
    source, out = tmp_path / "in", tmp_path / "out"
    for name in ("a.jpg", "a.png", "deep/b.png"):
        save(source / name, PHOTO)
    (source / "0 cut.jpg").write_bytes((source / "a.jpg").read_bytes()[:3000])
    options = ("--mask", tmp_path / "masks", "--compare", tmp_path / "both", "--json", tmp_path / "r.json")
    assert "0 cut.jpg: not a readable image" in fails("remove", source, "-o", out, *DLIB, *options)
    assert {f.relative_to(out).as_posix(): Image.open(f).format for f in out.rglob("*.*")} == {
        "a.jpg": "JPEG",
        "a.png": "PNG",
        "deep/b.png": "PNG",
    }
    assert len(list(tmp_path.glob("masks/**/*.png"))) == 3
    assert Image.open(tmp_path / "both/deep/b.png").size == (600, 320)
    assert ["error" in entry for entry in read_json(tmp_path / "r.json")["photos"]] == [False] * 3 + [True]


def test_an_input_is_never_overwritten(tmp_path, remover):
    content = save(photo := tmp_path / "a.png", PHOTO).read_bytes()
    (tmp_path / "link").symlink_to(tmp_path)
    for arguments in (
        [photo, "-o", tmp_path / "link"],
        [tmp_path, "-o", tmp_path],
        [photo, "-o", tmp_path / "b.png", "--mask", photo],
    ):
        assert "is an input" in fails("remove", *arguments, *DLIB)
    with pytest.raises(UserError, match="is the input"):
        remover(photo).save(photo)
    assert photo.read_bytes() == content


def test_a_file_past_the_limit_is_refused_from_its_header(tmp_path):
    content = bytearray(save(tmp_path / "a.png", PHOTO).read_bytes())
    content[16:24] = struct.pack(">II", 13_000, 13_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    assert "150 megapixels" in fails("remove", tmp_path / "a.png", "-o", tmp_path / "b.png", *DLIB)


def test_what_an_output_cannot_hold_is_refused(tmp_path):
    image = Image.fromarray(PHOTO)
    image.save(tmp_path / "pages.tif", save_all=True, append_images=[image])
    save(tmp_path / "clear.png", np.dstack([PHOTO, PHOTO[..., 0]]))
    assert "several frames" in fails("remove", tmp_path / "pages.tif", "-o", tmp_path / "b.tif", *DLIB)
    assert "transparency" in fails("remove", tmp_path / "clear.png", "-o", tmp_path / "b.jpg", *DLIB)
    assert "must end in" in fails("remove", tmp_path / "clear.png", "-o", tmp_path / "b.txt", *DLIB)


def test_without_yunet_dlib_is_used_and_named(monkeypatch, capsys):
    monkeypatch.setattr(store, "YUNET", store.Pretrained("absent.onnx", None))
    monkeypatch.setattr(detect, "_finders", threading.local())
    assert detect.best_detector() == "dlib"
    assert "Using dlib's detector" in capsys.readouterr().err


@pytest.mark.parametrize(("kind", "landmark"), [("glasses", 0), ("sunglasses", 1), ("mask", 3)])
def test_wear_covers_the_right_part(tmp_path, remover, kind, landmark):
    save(tmp_path / "in/a.png", BARE)
    succeeds("wear", tmp_path / "in", "-o", tmp_path / "out", "--kind", kind, *DLIB)
    worn, mask = (np.asarray(Image.open(tmp_path / f"out/{part}/a.png")) for part in ("images", "masks"))
    x, y = remover(BARE).faces[0].points[landmark].round().astype(int)
    assert mask[y, x] == 255 and cv2.absdiff(worn, BARE)[mask > 0].mean() > 5
    assert (worn[:40] == BARE[:40]).all()


def test_extracted_glasses_enter_the_pool_unless_they_are_evaluated(tmp_path):
    save(tmp_path / "in/a.png", PHOTO)
    save(tmp_path / "in/bare.png", BARE)
    assert "Cut out 1 " in succeeds("extract", tmp_path / "in", "-o", tmp_path / "own", *DLIB)
    assert 0.1 < np.asarray(Image.open(tmp_path / "own/glasses/a.png"))[..., 3].mean() / 255 < 0.7
    empty = [pa.schema(columns).empty_table() for columns in (align.COLUMNS, parse.COLUMNS)]

    def pool(evaluated):
        return [
            row["name"]
            for row in gather(Pool(9, 1, str(tmp_path / "own")), *empty, "dlib", evaluated, Counter())
        ]

    assert pool(set()) == ["images/a.png", "drawn/0"]
    assert pool({store.file_hash(tmp_path / "own/images/a.png")}) == ["drawn/0"]


def test_onnx_matches_torch_on_real_glasses(tmp_path, remover):
    succeeds("export", "-o", tmp_path / "m.onnx")
    x = to_tensor([EYES.crop(PHOTO, remover(PHOTO).faces[0].points)]) * 2 - 1
    result, _ = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, {"x": x.numpy()})
    with torch.inference_mode():
        assert np.abs(result - load_generator(SHIPPED)[0](x)[0].numpy()).max() < 1e-3
    assert np.abs(result - x.numpy()).max() > 0.2
