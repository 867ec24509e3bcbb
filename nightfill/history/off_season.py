"""Silences that come round each year. They are a product's off-season, and hide no demand."""

import numpy as np
import pandas as pd

from nightfill.core.arrays import Bools, Ints
from nightfill.history.days import expand
from nightfill.history.windows import adder, runs_of

SHORTEST_DAYS = 56  # A shorter silence is more often a late delivery.
LEEWAY_DAYS = 35  # As far as Easter moves.


def off_season(selling: Bools, sku: Ints) -> Bools:
    """Mark by series and day the silences that another of its sku mirrors a year apart.

    A sku is silent while no location sells it. Two silences mirror each other if they began and
    ended at the same time of year, as far as the history shows either.
    """
    silent, past = adder(sku) @ selling == 0, selling.shape[1]
    runs = pd.DataFrame(dict(zip(("sku", "start", "end"), runs_of(silent), strict=True)))
    runs["long"] = runs.end - runs.start > SHORTEST_DAYS
    cut_short = (runs.start == 0) | (runs.end == past)
    pairs = runs[runs.long | cut_short].merge(runs[runs.long], on="sku", suffixes=("", "_other"))
    began = (pairs.start - pairs.start_other).where((pairs.start > 0) & (pairs.start_other > 0))
    ended = (pairs.end - pairs.end_other).where((pairs.end < past) & (pairs.end_other < past))
    miss = np.fmax(abs(abs(began) - 365), abs(abs(ended) - 365))
    # A silence that the history cuts short is too weak a witness for the other.
    pairs = pairs[(miss <= LEEWAY_DAYS) & (pairs.end - pairs.start >= 7)]
    run, step = expand((pairs.end - pairs.start).to_numpy())
    marked = np.zeros(silent.shape, bool)
    marked[pairs.sku.to_numpy()[run], pairs.start.to_numpy()[run] + step] = True
    return np.asarray(marked[sku])
