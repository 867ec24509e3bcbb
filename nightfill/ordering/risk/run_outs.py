"""The chance of a stock-out, from the distributions of demand and of the deliveries' days.

The ordering's inventory projection runs its scenarios of demand once for each way in which the
deliveries may come. A series' deliveries are late together, as most share a supplier.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats, Ints
from nightfill.models.demand import Demand
from nightfill.ordering.inventory import projection
from nightfill.ordering.inventory.position import Supply, lay_out
from nightfill.ordering.inventory.projection import SERIES_AT_ONCE, InventoryProjection
from nightfill.ordering.sourcing.lead_time_learning import LEAD_WEIGHTS

_CHANCES = projection.SCENARIO_WEIGHTS / projection.SCENARIO_WEIGHTS.sum()


def run_outs(
    series: pd.DataFrame,
    demand: Demand,
    deliveries: pd.DataFrame,
    arrival_days: Ints,
    known: Supply,
) -> pd.DataFrame:
    """Return each series' `probability` of running out, the likely `day`, and the `lost_units`.

    It runs out on a day whose demand takes the last unit or finds none. The day is the median,
    given that it does, and NaN where it cannot. `series` has the columns `stock`, `horizon_days`,
    `lead_time_days`, `cover_days`, `shelf_life_days` and `backorder_share`. Of the supply that is
    `known` by series, the ages of the stock and the bookings are used.
    """
    horizon, stock = series.horizon_days.to_numpy(int), series.stock.to_numpy(float)
    case_rows, chance, supply = _cases(stock, horizon, deliveries, arrival_days)
    lots, by_case = known.lots, known.take(case_rows)
    supply = replace(supply, lots=by_case.lots, dated=by_case.dated, bookings=by_case.bookings)
    lead, cover = (series[name].to_numpy(int) for name in ("lead_time_days", "cover_days"))
    life, waits = (series[name].to_numpy(float) for name in ("shelf_life_days", "backorder_share"))

    # Most shelves hold more than the highest demand, and need no scenarios.
    highest = demand.total_quantiles(horizon)[:, -1] + 0.5
    highest += known.claimed(horizon) + (known.dated.through_by(horizon) if known.dated else 0)
    ample = supply.delivered(np.ones_like(case_rows)) > highest[case_rows]
    age = np.maximum(cover, -np.nan_to_num(lots.received_days).min(axis=1) if lots else 0)
    exposed = np.flatnonzero(~ample | (life < horizon + age)[case_rows])
    found = [np.empty((0, 5))]
    for start in range(0, len(exposed), SERIES_AT_ONCE):
        some = exposed[start : start + SERIES_AT_ONCE]
        rows = case_rows[some]
        terms = lead[rows], cover[rows], life[rows], waits[rows]
        shelf = InventoryProjection(supply.take(some), *terms)
        own, due_day, *figures = _play(shelf, demand.take(rows), horizon[rows])
        own = own.astype(int)
        found.append(np.column_stack([rows[own], due_day, *(figures * chance[some][own])]))
    columns = ["row", "due_day", "probability", "clock", "lost_units"]
    spans = pd.DataFrame(np.vstack(found), columns=columns)
    return _by_series(spans.astype({"row": int}), demand, horizon)


def _cases(
    stock: Floats, horizon: Ints, deliveries: pd.DataFrame, arrival_days: Ints
) -> tuple[Ints, Floats, Supply]:
    """Return a case for each distinct timing of a series' deliveries: series, chance, supply."""
    rows = deliveries.row.to_numpy(int)
    days = np.minimum(arrival_days, horizon[rows, None])
    differs = np.zeros((len(stock), len(LEAD_WEIGHTS)), bool)
    line, level = np.nonzero(np.diff(days))
    differs[:, 0] = differs[rows[line], level + 1] = True
    case = differs.cumsum().reshape(differs.shape) - 1
    line, level = np.nonzero(differs[rows] & (days < horizon[rows, None]))
    timed = deliveries[["outstanding", "expected"]].iloc[line]
    timed = timed.assign(row=case[rows[line], level], due_day=days[line, level])
    series = np.nonzero(differs)[0]
    chance = np.bincount(case.ravel(), np.tile(LEAD_WEIGHTS, len(stock))).astype(float)
    return series, chance, lay_out(stock[series], timed)


def _play(shelf: InventoryProjection, demand: Demand, horizon: Ints) -> Floats:
    """Return for each case and stretch: the case, a day, P(first out), P · when, the units short.

    The day is that of a customer's order which finds no stock, and otherwise NaN.
    Time is measured in the demand expected so far, so that closed days and peaks count as they
    should. The k-th of a stretch's n units comes after k / (n + 1) of it.

    A horizon shorter than the forecast's first gets its share of that one's units. Scaling the
    quantiles down instead would make a slow seller as likely to sell in a day as in three.
    """
    days = np.maximum(horizon, demand.horizons[0])
    _, counted = projection.scenarios_of(demand.total_quantiles(days), demand)
    shelf.events = np.column_stack([shelf.events, horizon])
    was_out, found = np.zeros(counted.shape, bool), []
    for stretch in shelf.trade(demand, counted, _lumpiness(demand, horizon), days):
        counts = stretch.day < horizon[stretch.rows]
        if not counts.any():
            break
        if (lacks := stretch.overdrawn > 1e-9).any():
            chance = (lacks & ~was_out[stretch.rows]) @ _CHANCES
            was_out[stretch.rows] |= lacks
            figures = chance, chance * stretch.mean_before, stretch.overdrawn @ _CHANCES
            found.append(np.array([stretch.rows, stretch.day, *figures])[:, counts])
        out = (stretch.asked > 1e-9) & (stretch.asked >= stretch.stocked - 1e-9)
        first = (out & ~was_out[stretch.rows]) * _CHANCES
        was_out[stretch.rows] |= out
        whole = demand.whole_units[stretch.rows, None]
        part = np.maximum(stretch.stocked, whole) / (stretch.asked + whole + 1e-9)
        chance = first.sum(axis=1)
        clock = chance * stretch.mean_before + (first * part).sum(axis=1) * stretch.mean
        lost = (stretch.short * _CHANCES).sum(axis=1)
        found.append(np.array([stretch.rows, np.nan * chance, chance, clock, lost])[:, counts])
    return np.hstack(found)


def _lumpiness(demand: Demand, horizon: Ints) -> Floats:
    """It takes two horizons to tell lumps from an error of the level, which hits all days alike."""
    days = np.maximum(horizon, demand.horizons[:2][-1])
    return projection.lumpiness_of(demand, demand.total_quantiles(days), days // 2, days)


def _by_series(stretches: pd.DataFrame, demand: Demand, horizon: Ints) -> pd.DataFrame:
    everyone = range(len(demand))
    sums = stretches.groupby("row")[["probability", "lost_units"]].sum()
    sums = sums.reindex(everyone, fill_value=0.0).round(6)
    firsts = stretches[stretches.probability > 0]
    firsts = firsts.assign(clock=(firsts.clock / firsts.probability).round(9))
    firsts = firsts.sort_values(["clock", "due_day"])
    so_far = firsts.groupby("row").probability.cumsum().round(6)
    past_half = so_far >= sums.probability.to_numpy()[firsts.row] / 2
    median = firsts[past_half].drop_duplicates("row").set_index("row").reindex(everyone)
    clock = median.clock.to_numpy(float)
    running = demand.daily_mean.cumsum(axis=1, dtype=float)
    day = np.minimum((running < clock[:, None].clip(1e-9)).sum(axis=1), horizon - 1)
    return sums.assign(day=median.due_day.fillna(pd.Series(day)).where(sums.probability > 0))
