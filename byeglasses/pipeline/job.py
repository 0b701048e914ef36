"""Train and score one run. The `train` stage and every trial of a study come through here."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import cached_property, lru_cache
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from byeglasses.faces.geometry import window_of
from byeglasses.faces.photos import write_photo
from byeglasses.files import read_json, write_json
from byeglasses.pipeline.bench import Bench, Scope
from byeglasses.pipeline.workspace import Workspace
from byeglasses.removal.engines import torch_engine
from byeglasses.removal.eraser import Eraser
from byeglasses.settings import Model, Settings, Synthesize
from byeglasses.synthesis.pairs import Renderer
from byeglasses.synthesis.recipes import load_recipes
from byeglasses.tables import read_table
from byeglasses.training.run import RunFolder, train
from byeglasses.training.trainer import Trainer

_shared_bench = lru_cache(maxsize=2)(Bench)  # a reused worker keeps its networks from trial to trial


@lru_cache(maxsize=2)
def _shared_renderer(
    workspace: Workspace, effects: Synthesize, view: Model, device: torch.device
) -> Renderer:
    faces, shapes, pool = (read_table(workspace.data(name)) for name in ("faces", "shapes", "pool"))
    return Renderer(faces, shapes, pool, effects, window_of(view), device)


def run_folder(workspace: Workspace, key: str) -> RunFolder:
    return RunFolder(workspace.state("runs") / key)


def scores_file(folder: RunFolder, step: int, scope: Scope, key: str) -> Path:
    return folder.file(step, f"{scope}.{key}.json")


class Job:
    """Work that is already in the run's folder is not done again."""

    def __init__(self, workspace: Workspace, settings: Settings, key: str, device: torch.device) -> None:
        self.workspace, self.settings, self.device = workspace, settings, device
        self.folder = run_folder(workspace, key)
        self.bench = _shared_bench(workspace, settings.evaluate, settings.align.detector, device)

    @cached_property
    def trainer(self) -> Trainer:
        view = Model(window=self.settings.train.window, size=self.settings.train.size)
        render = _shared_renderer(self.workspace, self.settings.synthesize, view, self.device)
        return Trainer(self.settings.train, render, load_recipes(self.workspace.data("recipes")), self.device)

    def train_to(self, until: int, progress: Callable[[int], object] = lambda step: None) -> Iterator[int]:
        """Yield the step of each checkpoint on the way."""

        def report(step: int) -> None:
            progress(step)
            if step == until or step % self.settings.train.checkpoint_every == 0:
                self._save_sheet(step)

        with self._lock():
            if not self.folder.weights(until).exists():
                yield from train(self.trainer, self.folder, until, report)

    def score(self, step: int, scope: Scope, key: str) -> dict[str, float]:
        file = scores_file(self.folder, step, scope, key)
        if not file.exists():
            write_json(
                file,
                self.bench.score(Eraser.load(self.folder.weights(step), self.device.type), scope).metrics,
            )
        return read_json(file)

    def _save_sheet(self, step: int) -> None:
        generator = self.trainer.averaged
        was_training = generator.training
        picture = self.bench.before_and_after(Eraser.of(torch_engine(generator.eval(), self.settings.train)))
        generator.train(was_training)
        if picture is not None:
            write_photo(self.folder.file(step, "jpg"), picture)

    def _lock(self) -> AbstractContextManager[object]:
        lock = FileLock(self.folder.path.with_suffix(".lock"), thread_local=False)
        try:
            return lock.acquire(timeout=0)
        except Timeout:
            print("Another process is training this same run. Waiting for it, to use its result.")
            return lock.acquire()
