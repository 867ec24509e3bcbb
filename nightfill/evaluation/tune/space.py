"""Where the search looks, and which values it tries next: hyperopt's tree of Parzen estimators."""

import math
from collections.abc import Sequence
from typing import Any

from nightfill.runtime.tuning_store import Values
from nightfill.settings.forecast import Boosting

RANDOM_TRIALS = 10  # The estimator needs some results to start from.
_USUAL = Boosting()

RANGES: dict[str, tuple[float, float]] = {
    "trees": (_USUAL.trees / 4, _USUAL.trees * 4),
    "learning_rate": (_USUAL.learning_rate / 4, _USUAL.learning_rate * 3),
    "leaves": (_USUAL.leaves / 4, _USUAL.leaves * 4),
    "rows_per_leaf": (_USUAL.rows_per_leaf / 5, _USUAL.rows_per_leaf * 10),
    "column_share": (_USUAL.column_share / 3, min(_USUAL.column_share * 3, 1)),
    "variance_power": (1.05, 1.9),
}
"""Each is searched on a logarithmic scale."""


def free_values(boosting: Boosting) -> Values:
    """Return the defaults of the settings that can be searched and that the user has not set."""
    return {name: getattr(_USUAL, name) for name in RANGES if name not in boosting.model_fields_set}


def suggest(tried: Sequence[tuple[Values, float]], count: int) -> list[Values]:
    """Return values to try next, given each earlier trial's values and score.

    They depend on nothing else, so a search that is resumed needs no state of hyperopt's.
    """
    # hyperopt imports PySpark, which must wait until Spark has started.
    from hyperopt import JOB_STATE_DONE, STATUS_OK, Domain, hp, tpe
    from hyperopt.fmin import generate_trials_to_calculate

    space = {name: hp.loguniform(name, *map(math.log, RANGES[name])) for name in tried[0][0]}
    domain, points = Domain(None, space), [values for values, _ in tried]
    for _ in range(count):
        # Those without a score yet count as bad, which keeps the trials of one round apart.
        trials = generate_trials_to_calculate(points)
        trials.refresh()
        for trial, (_, score) in zip(trials.trials, tried, strict=False):
            trial.update(state=JOB_STATE_DONE, result={"status": STATUS_OK, "loss": score})
        number = len(points)
        [new] = tpe.suggest([number], domain, trials, number, n_startup_jobs=RANDOM_TRIALS)
        points.append({name: _rounded(name, new["misc"]["vals"][name][0]) for name in space})
    return points[len(tried) :]


def _rounded(name: str, value: Any) -> float:
    return round(value) if isinstance(getattr(_USUAL, name), int) else float(f"{value:.3g}")
