"""A study file: which settings to vary, how, and on what resources."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any, Literal

from byeglasses.config import flatten, override, read_yaml, validate
from byeglasses.errors import UserError
from byeglasses.networks.recognizers import recognizer_name
from byeglasses.settings import EXTRACTORS, Lambdas, Section, Settings, bounded

Changes = dict[str, Any]  # by dotted key

MAX_TRIALS = 10_000
# Effects are applied as each pair is rendered. Other data settings are fixed by the stages before.
_SWITCHES = ("refraction", "tint", "glare", "shadow", "camera", "soften", "fringes")
_EFFECTS = {f"synthesize.{name}" for name in (*_SWITCHES, "jitter", "unworn")}


@dataclass(frozen=True)
class Range(Section):
    """`low` and `high`, or `choices`."""

    low: float | None = None
    high: float | None = None
    log: bool = False
    choices: tuple[bool | int | float | str, ...] = ()

    def __post_init__(self) -> None:
        if self.choices:
            if (self.low, self.high) != (None, None):
                raise ValueError("give either choices, or low and high")
        elif self.low is None or self.high is None or self.low >= self.high:
            raise ValueError("give choices, or a low that is below high")
        elif self.log and self.low <= 0:
            raise ValueError("a log range needs a low above zero")


@dataclass(frozen=True)
class Search(Section):
    space: dict[str, Range] = field(metadata={"min_length": 1})
    trials: int = bounded(27, ge=1, le=MAX_TRIALS)
    objective: Literal["separation", "rank1", "tar_1e-3", "tar_1e-4", "tar_1e-5"] = "separation"
    rungs: int = bounded(2, ge=0, le=6)
    factor: int = bounded(4, ge=2)
    explore: int = bounded(10, ge=1)  # trials drawn at random, before Optuna follows the results
    seed: int = bounded(0, ge=0, lt=2**31)


@dataclass(frozen=True)
class Resources(Section):
    cpus: float = bounded(1, gt=0)
    gpus: float | Literal["auto"] = "auto"

    def __post_init__(self) -> None:
        if self.gpus != "auto" and not 0 <= self.gpus <= 1:
            raise ValueError("gpus must be auto or from 0 to 1: a trial trains on one card")


@dataclass(frozen=True)
class StudyFile(Section):
    settings: dict[str, Any] = field(default_factory=dict)
    variants: tuple[str, ...] = ()
    seeds: tuple[int, ...] = ()
    grid: dict[str, tuple[Any, ...]] = field(default_factory=dict)
    search: Search | None = None
    resources: Resources = Resources()


@dataclass(frozen=True)
class Study:
    name: str
    file: StudyFile
    base: Settings  # what every trial starts from

    @property
    def search(self) -> Search | None:
        return self.file.search

    def settings(self, changes: Changes) -> Settings:
        return override(self.base, changes, f"study {self.name}")

    def cells(self) -> list[Changes]:
        """The grid, a seed at a time, so that a study cut short still compares like with like."""
        axes = {
            "train.seed": self.file.seeds or [self.base.train.seed],
            "train.variant": self.file.variants or [self.base.train.variant],
            **self.file.grid,
        }
        if math.prod(map(len, axes.values())) > MAX_TRIALS:
            raise UserError(f"study {self.name}: the grid has more than {MAX_TRIALS} cells.")
        cells = [flatten(dict(zip(axes, values, strict=True))) for values in product(*axes.values())]
        return list({repr(cell): cell for cell in cells}.values())

    def starting_point(self) -> Changes:
        """The first trial of a search: the base values, which for the lambdas are the paper's."""
        assert self.search
        return {key: flatten(self.base)[key] for key in self.search.space}

    def rungs(self) -> list[int]:
        """The steps at which a search may stop a trial."""
        if not self.search:
            return []
        first = self.base.train.steps // self.search.factor**self.search.rungs
        return [first * self.search.factor**level for level in range(self.search.rungs)]

    @property
    def judge(self) -> str:
        """The objective's recognizer: the first that is no identity extractor."""
        recognizers = self.base.evaluate.recognizers
        return next((spec for spec in recognizers if recognizer_name(spec) not in EXTRACTORS), recognizers[0])

    @property
    def objective(self) -> str:
        metric = self.search.objective if self.search else "separation"
        return f"val/glasses/{recognizer_name(self.judge)}/removed/{metric}"


def load_study(path: Path, settings: Settings) -> Study:
    """Trials last `train.trial_steps` and start from the paper's lambdas, unless the file says otherwise."""
    file = validate(StudyFile, read_yaml(path), path.name)
    fixed = flatten(file.settings)
    train = replace(settings.train, steps=settings.train.trial_steps, lambdas=Lambdas())
    space = file.search.space if file.search else {}
    _check_keys(path, fixed, varied=False)
    _check_keys(path, {**file.grid, **space}, varied=True)
    study = Study(path.stem, file, override(replace(settings, train=train), fixed, path.name))

    if empty := [key for key, values in file.grid.items() if not values]:
        raise UserError(f"{path.name}: grid.{empty[0]}: give at least one value.")
    if file.search and (file.variants or file.seeds or file.grid):
        raise UserError(f"{path.name}: a search takes no variants, seeds or grid. Fix them under `settings`.")
    if "train.steps" in space:
        raise UserError(f"{path.name}: train.steps: a search ranks its trials at equal length.")
    if study.rungs() and not study.rungs()[0]:
        raise UserError(
            f"{path.name}: search.rungs: {study.base.train.steps} steps are too few for that many."
        )
    corners = [{key: value} for key, r in space.items() for value in r.choices or _ends(r, study.base, key)]
    for changes in study.cells() + corners:
        if study.settings(changes).train.lambdas == "search":
            raise UserError(f"{path.name}: train.lambdas: a study needs values, not 'search'.")
    return study


def plan(study: Study) -> str:
    """What `--dry-run` prints."""
    if study.search:
        names = [search_name(0, study.starting_point()) + " (never pruned)"]
        names += [f"{n:02} chosen by Optuna from the results so far" for n in range(1, study.search.trials)]
        steps = [study.base.train.steps] * len(names)
    else:
        names = [cell_name(cell) for cell in study.cells()]
        steps = [study.settings(cell).train.steps for cell in study.cells()]
    resources = study.file.resources
    gpus = "a GPU if there is one" if resources.gpus == "auto" else f"{resources.gpus:g} GPUs"
    lines = [
        f"{name}: {count} steps, {resources.cpus:g} CPUs, {gpus}"
        for name, count in zip(names, steps, strict=True)
    ]
    if study.search:
        lines += [
            f"Varies {', '.join(study.search.space)}.",
            f"Maximises {study.objective}; prunes at {study.rungs()}.",
        ]
    return "\n".join([*lines, f"{len(names)} trials."])


def cell_name(changes: Changes) -> str:
    """Such as "C glare=False seed 1"."""
    others = {key: value for key, value in changes.items() if key not in ("train.variant", "train.seed")}
    return " ".join([changes["train.variant"], *_pairs(others, ""), f"seed {changes['train.seed']}"])


def search_name(number: int, changes: Changes) -> str:
    if not number:
        return "00 paper's lambdas" if all(".lambdas." in key for key in changes) else "00 base settings"
    return " ".join([f"{number:02}", *_pairs(changes, ".3g")])


def _pairs(changes: Changes, style: str) -> list[str]:
    short = {key.removeprefix("train.").removeprefix("lambdas."): value for key, value in changes.items()}
    return [f"{key}={value:{style if isinstance(value, float) else ''}}" for key, value in short.items()]


def is_whole(settings: Settings, key: str) -> bool:
    return isinstance(flatten(settings).get(key), int)


def _ends(limits: Range, settings: Settings, key: str) -> list[Any]:
    ends = [limits.low or 0.0, limits.high or 0.0]
    return [*map(round, ends)] if is_whole(settings, key) else ends


def _check_keys(path: Path, changes: Mapping[str, Any], varied: bool) -> None:
    for key in changes:
        section = key.partition(".")[0]
        if key in ("train.trial_steps", "train.device"):
            raise UserError(
                f"{path.name}: {key}: a study sets train.steps, and its device under `resources`."
            )
        if section == "evaluate" and varied:
            raise UserError(f"{path.name}: {key}: all trials must be scored alike. Put it under `settings`.")
        if section not in ("train", "evaluate") and key not in _EFFECTS:
            known = key in flatten(Settings())
            reason = (
                "the data stages fix it before any trial; vary it with `dvc exp run -S`"
                if known
                else "unknown key"
            )
            raise UserError(f"{path.name}: {key}: {reason}.")
