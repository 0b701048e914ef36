"""Every setting, as frozen dataclasses. `params.yaml` explains each; the defaults are the `sample` preset.

`config.py` reads and checks them, so this module needs only the standard library.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal

# DVC fails on a dependency that does not exist, so an unused path points at this placeholder file.
NONE = "data/none"

EXTRACTORS = ("dlib", "identity")  # the recognizers that an identity loss can use, as metrics name them
DetectorName = Literal["dlib", "yunet"]
FidWeights = Literal["standard", "torchvision"]


def optional_path(value: str) -> Path | None:
    return None if value == NONE else Path(value)


def bounded(default: Any, **limits: float) -> Any:
    """A field with limits, named as pydantic names them: `gt`, `ge`, `lt`, `le`, `multiple_of`."""
    return field(default=default, metadata=limits)


class Section:
    __pydantic_config__: ClassVar = {"extra": "forbid", "allow_inf_nan": False}


@dataclass(frozen=True)
class Ingest(Section):
    sample: bool = True
    celeba: str = NONE
    celebamask: str = NONE
    meglass: str = NONE
    rof: str = NONE
    orl: str = NONE
    people: str = NONE
    identities: str = NONE
    split: Literal["person", "paper"] = "person"
    held_out: float = bounded(0.4, ge=0, lt=1)


@dataclass(frozen=True)
class Align(Section):
    detector: DetectorName = "dlib"


@dataclass(frozen=True)
class Support(Section):
    """One of the paper's supporting networks."""

    enabled: bool = False
    epochs: float = bounded(40.0, gt=0)
    batch: int = bounded(128, ge=2)
    learning_rate: float = bounded(1e-3, gt=0)


@dataclass(frozen=True)
class Identities(Support):
    size: int = bounded(112, ge=32, le=512, multiple_of=16)


@dataclass(frozen=True)
class Pool(Section):
    real: int = bounded(1000, ge=0)
    drawn: int = bounded(300, ge=0, le=20_000)
    own: str = NONE
    seed: int = bounded(0, ge=0)


@dataclass(frozen=True)
class Synthesize(Section):
    pairs: int = bounded(5000, ge=1, le=50_000_000)
    val_pairs: int = bounded(32, ge=1, le=10_000)
    seed: int = bounded(0, ge=0)
    refraction: bool = True
    tint: bool = True
    glare: bool = True
    shadow: bool = True
    camera: bool = True
    soften: bool = False
    fringes: bool = False
    jitter: float = bounded(0.0, ge=0, le=0.05)
    like_wearers: float = bounded(0.0, ge=0, le=5)
    real_share: float = bounded(0.0, ge=0, le=1)
    unworn: float = bounded(0.0, ge=0, lt=1)


@dataclass(frozen=True)
class Lambdas(Section):
    """The weights of equation 8, in its order. The defaults are the paper's."""

    gan_global: float = bounded(1.0, ge=0)
    gan_local: float = bounded(1.0, ge=0)
    l1_global: float = bounded(100.0, ge=0)
    l1_local: float = bounded(200.0, ge=0)
    segmentation: float = bounded(3.0, ge=0)
    identity: float = bounded(5.0, ge=0)
    features: float = bounded(0.0, ge=0)  # ours, like those below
    gan_real: float = bounded(0.0, ge=0)
    segmentation_real: float = bounded(0.0, ge=0)


@dataclass(frozen=True)
class Variant:
    """How a row of the ablation differs from the complete model."""

    generator: str = "byeglassesgan"  # a key of GENERATORS
    masks: tuple[str, ...] = ("glasses", "face")  # what the segmentation decoder predicts
    guided: bool = True  # skip connections from the segmentation decoder to the face decoder
    without: tuple[str, ...] = ()  # terms of equation 8 that are left out


VARIANTS = {
    "A": Variant(masks=("glasses",), guided=False),
    "B": Variant(guided=False),
    "C": Variant(),
    "no-ie": Variant(without=("identity", "features")),
    "no-sd": Variant(masks=(), guided=False),
    "pix2pix": Variant("pix2pix", (), False, ("gan_local", "l1_local", "identity")),
    "compact": Variant("compact", ("glasses", "covered")),
}


@dataclass(frozen=True)
class Model(Section):
    """All that is needed to rebuild a generator. It is stored with the weights."""

    variant: str = "C"
    window: Literal["face", "eyes"] = "eyes"
    size: int = bounded(128, ge=64, le=1024, multiple_of=32)
    width: int = bounded(8, ge=2, le=256, multiple_of=2)
    residual: bool = True

    def __post_init__(self) -> None:
        if self.variant not in VARIANTS:
            raise ValueError(f"variant must be one of {', '.join(VARIANTS)}, not {self.variant!r}")
        if self.window == "eyes" and self.size % 64:
            raise ValueError("size must be a multiple of 64 when window is 'eyes'")


@dataclass(frozen=True)
class Train(Model):
    critic_width: int = bounded(8, ge=1, le=256)
    lambdas: Lambdas | Literal["search"] = Lambdas()
    steps: int = bounded(600, ge=1)
    trial_steps: int = bounded(90, ge=1)
    batch: int = bounded(8, ge=1)
    learning_rate: float = bounded(2e-3, gt=0)
    decay_steps: int = bounded(0, ge=0)
    optimizer: Literal["adam", "muon"] = "adam"
    beta1: float = bounded(0.5, ge=0, lt=1)
    beta2: float = bounded(0.999, ge=0, lt=1)
    average: float = bounded(0.99, ge=0, lt=1)
    identity_share: float = bounded(0.125, gt=0, le=1)
    extractor: str = NONE
    weak_extractor: bool = False
    mixed_precision: bool = True
    compile: bool = False
    seed: int = bounded(0, ge=0)
    init: str = NONE
    checkpoint_every: int = bounded(100, ge=1)
    device: Literal["auto", "cpu", "cuda"] = "auto"


@dataclass(frozen=True)
class StudyStage(Section):
    study: str
    enabled: bool = True


@dataclass(frozen=True)
class Evaluate(Section):
    recognizers: tuple[str, ...] = field(default=("dlib",), metadata={"min_length": 1})
    in_trials: tuple[Literal["meglass", "rof"], ...] = ("meglass",)
    combined: bool = False
    refine_points: bool = False
    fid: FidWeights = "torchvision"
    fid_images: int = bounded(2000, ge=2, le=50_000)
    resamples: int = bounded(200, ge=20, le=10_000)


@dataclass(frozen=True)
class Settings(Section):
    code: str = "byeglasses"
    ingest: Ingest = Ingest()
    align: Align = Align()
    bisenet: Support = Support(epochs=20.0, batch=16)
    resnet34: Identities = Identities(size=256)
    mobilefacenet: Identities = Identities()
    pool: Pool = Pool()
    synthesize: Synthesize = Synthesize()
    search: StudyStage = StudyStage("experiments/lambdas.yaml")
    ablate: StudyStage = StudyStage("experiments/ablations.yaml")
    train: Train = Train()
    evaluate: Evaluate = Evaluate()

    def __post_init__(self) -> None:
        if self.resnet34.size % 32:
            raise ValueError("resnet34.size must be a multiple of 32")
