import dlib
import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto, helper
from support import face, write_yaml

from byeglasses import store
from byeglasses.errors import UserError
from byeglasses.faces.detect import main_face
from byeglasses.faces.geometry import window_of
from byeglasses.networks import inception
from byeglasses.networks.generators import build_generator, load_generator, save_generator
from byeglasses.networks.patchgan import patchgan
from byeglasses.networks.recognizers import load_recognizer
from byeglasses.networks.tensors import to_tensor
from byeglasses.settings import VARIANTS, Model


def test_the_torch_recognizer_is_dlibs():
    ours, photos = load_recognizer("dlib"), [face(1, 1), face(2, 1)]
    chips = [ours.crop(photo, main_face(photo, "dlib")) for photo in photos]
    theirs = dlib.face_recognition_model_v1(str(store.fetch(store.DLIB_RECOGNIZER)))
    assert np.abs(ours.embed(chips) - np.array(theirs.compute_face_descriptor(chips))).max() < 1e-5


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("window", ["face", "eyes"])
def test_shapes_and_saving(tmp_path, variant, window):
    model = Model(variant, window, 64, 4)
    generator, x = build_generator(model).eval(), torch.rand(2, 3, window_of(model).height, 64)
    result, logits = generator(x)
    assert result.shape == x.shape
    assert (0 if logits is None else logits.shape[1]) == {"A": 1, "no-sd": 0, "pix2pix": 0}.get(variant, 2)
    save_generator(tmp_path / "w", generator, model)
    loaded, settings = load_generator(tmp_path / "w")
    assert settings == model and torch.equal(loaded(x)[0], result)


@pytest.mark.parametrize(("variant", "guided"), [("A", False), ("B", False), ("C", True)])
def test_only_c_feeds_the_segmentation_decoder_to_the_face_decoder(variant, guided):
    generator = build_generator(Model(variant, "face", 64, 4, residual=False))
    result, logits = generator(torch.rand(1, 3, 64, 64))
    result.sum().backward(retain_graph=True)
    assert all((p.grad is not None) == guided for p in generator.mask_decoder.parameters())
    logits.sum().backward()
    assert all(p.grad is not None for p in generator.parameters())


def test_a_discriminator_judges_patches_of_70_pixels():
    layers = [layer for layer in patchgan(3, 2) if isinstance(layer, torch.nn.Conv2d)]  # no global norms
    x = torch.rand(1, 3, 256, 256, requires_grad=True)
    torch.nn.Sequential(*layers)(x)[0, 0, 15, 15].backward()
    assert x.grad[0, 0].any(0).sum() == 70


def test_damaged_weights_are_named(tmp_path):
    save_generator(tmp_path / "w", build_generator(Model()), Model())
    (tmp_path / "w").write_bytes((tmp_path / "w").read_bytes()[:-9])
    with pytest.raises(UserError, match="damaged"):
        load_generator(tmp_path / "w")


def test_the_standard_inception_is_pytorch_fids(tmp_path, monkeypatch):
    """On random weights, which both are handed in place of the download."""
    with monkeypatch.context() as patch:
        patch.setattr(inception.reference, "load_state_dict_from_url", lambda *_, **__: {})
        patch.setattr(torch.nn.Module, "load_state_dict", lambda *_: None)
        weights = inception.reference.fid_inception_v3().state_dict()
    for value in weights.values():
        if value.ndim == 4:
            torch.nn.init.kaiming_normal_(value)
    torch.save(weights, tmp_path / "w")
    monkeypatch.setattr(store, "fetch", lambda _: tmp_path / "w")
    monkeypatch.setattr(inception.reference, "load_state_dict_from_url", lambda *_, **__: weights)
    expected = inception.reference.InceptionV3().eval()(to_tensor([face(1, 1)]))[0].flatten().numpy()
    assert np.abs(inception.Inception("standard")([face(1, 1)])[0] - expected).max() < 1e-3 * expected.max()


def test_any_onnx_file_with_declared_preprocessing_and_a_fixed_batch(tmp_path):
    ends = [
        helper.make_tensor_value_info(n, TensorProto.FLOAT, s) for n, s in (("x", [2, 8, 8, 3]), ("y", None))
    ]
    graph = helper.make_graph([helper.make_node("Flatten", ["x"], ["y"])], "g", ends[:1], ends[1:])
    onnx.save(
        helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)]),
        tmp_path / "m.onnx",
    )
    steps = {"file": "m.onnx", "size": 8, "layout": "nhwc", "channels": "bgr", "mean": [1, 2, 3], "std": 2}
    recognizer = load_recognizer(str(write_yaml(tmp_path / "my net.yaml", steps)))
    vectors = recognizer.embed([np.full((8, 8, 3), (13, 22, 31), np.uint8)] * 3)
    assert recognizer.name == "my_net"
    assert vectors.shape == (3, 192) and vectors[2, :3].tolist() == [15, 10, 5]
    with pytest.raises(UserError, match="112 px"):
        load_recognizer(str(tmp_path / "m.onnx"))
