"""Score the final model on every benchmark."""

import numpy as np

from byeglasses.config import override
from byeglasses.evaluation.protocol import write_images
from byeglasses.evaluation.tables import as_text, tables_of
from byeglasses.faces.photos import write_photo
from byeglasses.files import read_json, write_json
from byeglasses.networks.tensors import choose_device
from byeglasses.pipeline.bench import Bench
from byeglasses.pipeline.provenance import data_hashes
from byeglasses.pipeline.tracking import Tracker
from byeglasses.pipeline.workspace import Workspace
from byeglasses.removal.eraser import Eraser
from byeglasses.settings import Settings


def run(workspace: Workspace, settings: Settings) -> None:
    trained, tracker = read_json(workspace.result("train.json")), Tracker(workspace)
    settings = override(settings, {"train": trained["train"]}, "results/train.json")
    device = choose_device(settings.train.device)
    bench = Bench(workspace, settings.evaluate, settings.align.detector, device)
    eraser = Eraser.load(workspace.weights, device.type)
    scores = bench.score(eraser, "final")

    write_json(workspace.result("metrics.json"), scores.metrics)
    scores.write_curves(workspace.result("roc.csv"))
    write_images(workspace.result("scores.csv"), {trained["name"]: scores})
    for name, picture in (("faces.png", bench.before_and_after(eraser)), ("gradcam.png", bench.gradcam())):
        # DVC needs the file even when the data has nobody to show.
        write_photo(workspace.result(name), np.zeros((2, 2, 3), np.uint8) if picture is None else picture)

    with tracker.final_session():
        run_id = tracker.open(
            trained["key"], trained["name"], settings, data_hashes(workspace), trained["tags"]
        )
        tracker.log(run_id, {settings.train.steps: scores.metrics})
        for name in ("metrics.json", "roc.csv", "faces.png", "gradcam.png"):
            tracker.client.log_artifact(run_id, str(workspace.result(name)), "results")
        tracker.close(run_id, "finished")
    print("\n\n".join(map(as_text, tables_of({"removed": scores.metrics}))))
