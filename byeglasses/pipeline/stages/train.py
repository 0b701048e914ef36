"""Train the final model."""

from dataclasses import asdict, replace

from tqdm import tqdm

from byeglasses.errors import UserError
from byeglasses.files import fingerprint, read_json, write_bytes, write_csv, write_json
from byeglasses.networks.tensors import choose_device
from byeglasses.pipeline.job import Job
from byeglasses.pipeline.provenance import data_hashes, run_key
from byeglasses.pipeline.tracking import Tracker
from byeglasses.pipeline.workspace import Workspace
from byeglasses.settings import Lambdas, Settings


def run(workspace: Workspace, settings: Settings) -> None:
    if settings.train.lambdas == "search":
        settings = replace(settings, train=replace(settings.train, lambdas=_winner(workspace)))
    train, data, tracker = settings.train, data_hashes(workspace), Tracker(workspace)
    key = run_key(settings, data)
    job = Job(workspace, settings, key, choose_device(train.device))

    with tracker.final_session():
        tags = {"variant": train.variant, "seed": str(train.seed), "device": job.device.type}
        record = {"key": fingerprint(key, train.steps), "name": f"train {train.variant}, {train.steps} steps"}
        run_id = tracker.open(record["key"], record["name"], settings, data, tags)
        with tqdm(desc="Training", total=train.steps, unit="step", mininterval=2) as bar:
            for step in job.train_to(train.steps, lambda step: bar.update(step - bar.n)):
                tracker.log_progress(run_id, job.folder, step)
        tracker.log_progress(run_id, job.folder, train.steps)
        tracker.log_weights(run_id, job.folder.weights(train.steps))
        print(f"Registered {tracker.register(run_id)}, from run {run_id}.")
        tracker.close(run_id, "finished")

    write_bytes(workspace.weights, job.folder.weights(train.steps).read_bytes())
    points = [{"step": step} | terms for step, terms in sorted(job.folder.curve(train.steps).items())]
    write_csv(workspace.result("losses.csv"), list(points[0]), points)
    write_json(workspace.result("train.json"), record | {"tags": tags, "train": asdict(train)})


def _winner(workspace: Workspace) -> Lambdas:
    winner = read_json(workspace.result("search") / "study.json").get("winner")
    if not winner:
        raise UserError("train.lambdas is 'search', but there is no winner. Set search.enabled to true.")
    return Lambdas(**winner["lambdas"])
