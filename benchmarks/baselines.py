"""What a user could run instead of a command of ours. python -m benchmarks.baselines NAME ARGUMENTS"""

import sys
from functools import partialmethod
from pathlib import Path

from byeglasses import store


def fid(first: str, second: str) -> None:
    """pytorch-fid with its own defaults, but for the weights."""
    import torch
    import torchvision
    from pytorch_fid import fid_score, inception
    from safetensors.torch import load_file

    network = torchvision.models.inception_v3(init_weights=False)
    network.load_state_dict(load_file(store.fetch(store.INCEPTION_TORCHVISION)), strict=False)
    inception._inception_v3 = lambda *_, **__: network
    fid_score.InceptionV3.__init__ = partialmethod(inception.InceptionV3.__init__, use_fid_inception=False)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    workers = min(torch.get_num_threads(), 8)
    print(fid_score.calculate_fid_given_paths([first, second], 50, device, 2048, workers))


def align(source: str, target: str) -> None:
    """dlib's own alignment example, with the 68 landmarks that a pose needs."""
    import dlib

    detect = dlib.get_frontal_face_detector()
    landmarks = dlib.shape_predictor(str(store.fetch(store.DLIB_LANDMARKS)))
    Path(target).mkdir(exist_ok=True)
    for file in sorted(Path(source).iterdir()):
        photo = dlib.load_rgb_image(str(file))
        for box in list(detect(photo, 1))[:1]:
            chip = dlib.get_face_chip(photo, landmarks(photo, box), 256)
            dlib.save_image(chip, str(Path(target, file.name)), 95)


if __name__ == "__main__":
    {"fid": fid, "align": align}[sys.argv[1]](*sys.argv[2:])
