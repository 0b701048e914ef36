"""What a study has tried and how far each trial got. Resuming needs only this and the runs."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from byeglasses.errors import UserError
from byeglasses.files import read_json, write_json

FORMAT = 1


@dataclass
class Trial:
    name: str
    changes: dict[str, Any]  # to the study's base settings
    outcome: Literal["pending", "finished", "pruned", "failed"] = "pending"
    step: int = 0
    rungs: list[float] = field(default_factory=list)  # the objective at each rung passed or stopped at
    objective: float | None = None  # at full length
    error: str | None = None
    diverged: bool = False  # it would fail the same way again


def read_journal(path: Path) -> list[Trial]:
    if not path.exists():
        return []
    journal = read_json(path)
    if journal["format"] > FORMAT:
        raise UserError(f"{path} was written by a newer byeglasses. Upgrade to read it.")
    return [Trial(**trial) for trial in journal["trials"]]


def write_journal(path: Path, trials: list[Trial]) -> None:
    write_json(path, {"format": FORMAT, "trials": [asdict(trial) for trial in trials]})
