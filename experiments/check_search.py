"""Did pruning lose the winner? Run every trial of a finished search to its full length, and rank them.

In the search's workspace: python check_search.py STUDY.yaml OUT.json
"""

import sys
from dataclasses import replace
from pathlib import Path

from byeglasses.files import read_json, write_json
from byeglasses.pipeline.cluster import Cluster
from byeglasses.pipeline.study import StudyFile, load_study
from byeglasses.pipeline.sweep import sweep
from byeglasses.pipeline.workspace import Workspace


def main(file: Path, output: Path) -> None:
    workspace = Workspace.enter()
    study = load_study(file, workspace.settings())
    search = read_json(workspace.result("studies") / study.name / "study.json")
    grid = StudyFile(grid={"train.lambdas": tuple(trial["lambdas"] for trial in search["trials"])})
    validation_only = replace(study.base, evaluate=replace(study.base.evaluate, in_trials=()))
    folder = workspace.result("studies") / f"{study.name}-in-full"
    sweep(workspace, replace(study, name=folder.name, file=grid, base=validation_only), Cluster(), folder)
    pairs = zip(search["trials"], read_json(folder / "study.json")["trials"], strict=True)
    trials = [
        {key: trial[key] for key in ("name", "outcome", "step", "rungs")} | {"in_full": full["objective"]}
        for trial, full in pairs
    ]
    trials.sort(key=lambda trial: -trial["in_full"])
    rank = 1 + [trial["name"] for trial in trials].index(search["winner"]["name"])
    write_json(
        output,
        {"objective": search["objective"], "cost": search["cost"], "winner_rank": rank, "trials": trials},
    )
    print(
        f"The search cost {search['cost']:.1%}, and its winner ranks {rank} of {len(trials)} at full length."
    )


if __name__ == "__main__":
    main(*(Path(argument).absolute() for argument in sys.argv[1:]))
