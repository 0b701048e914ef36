"""Optuna chooses a search's next trial. It is told the journal each time, so it has no state to lose."""

from collections.abc import Sequence
from contextlib import suppress

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState, create_trial

from byeglasses.pipeline.journal import Trial
from byeglasses.pipeline.study import Changes, Range, Study, is_whole


def suggest(study: Study, trials: Sequence[Trial]) -> Changes:
    assert study.search
    if not trials:
        return study.starting_point()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    space = {
        key: _distribution(limits, is_whole(study.base, key)) for key, limits in study.search.space.items()
    }
    sampler = optuna.samplers.TPESampler(
        n_startup_trials=study.search.explore, seed=study.search.seed + 100_003 * len(trials)
    )
    known = optuna.create_study(direction="maximize", sampler=sampler)
    for trial in trials:
        if trial.outcome != "pending":
            # Only a full-length score counts as a value. Optuna ranks the rest by how far they got.
            state = TrialState.COMPLETE if trial.outcome == "finished" else TrialState.PRUNED
            rungs = dict(zip(study.rungs(), trial.rungs, strict=False))
            with suppress(ValueError):  # the starting point may lie outside the space
                known.add_trial(
                    create_trial(
                        state=state,
                        value=trial.objective,
                        params=trial.changes,
                        distributions=space,
                        intermediate_values=rungs,
                    )
                )
    return known.ask(space).params


def _distribution(limits: Range, whole: bool) -> BaseDistribution:
    if limits.low is None or limits.high is None:
        return CategoricalDistribution(limits.choices)
    if whole:
        return IntDistribution(round(limits.low), round(limits.high), log=limits.log)
    return FloatDistribution(limits.low, limits.high, log=limits.log)
