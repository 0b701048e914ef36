"""What the driver sends a worker."""

from dataclasses import dataclass

from byeglasses.pipeline.bench import Scope
from byeglasses.pipeline.storage import Parcel
from byeglasses.pipeline.workspace import Workspace
from byeglasses.settings import Settings


@dataclass(frozen=True, repr=False)
class Order:
    """Train a run to step `until`, reporting the objective at each rung, and score it there."""

    settings: Settings
    run_key: str
    until: int
    rungs: tuple[int, ...]
    prunable: bool
    objective: str
    judge: int  # which of the recognizers the objective uses
    scope: Scope
    score_key: str
    code: tuple[str, str]  # the driver's training and scoring code
    workspace: Workspace  # the driver's, for a worker on the same disk
    home: str
    parcel: Parcel | None  # for any other worker
