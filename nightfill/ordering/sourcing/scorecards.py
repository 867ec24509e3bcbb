"""Supplier scorecards: how each has delivered, its price changes, and what its lateness costs."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd

from nightfill.core.curves import Curves
from nightfill.history.series import KEY
from nightfill.models.demand import LEVELS, Demand, quantile_at
from nightfill.ordering import schemas
from nightfill.ordering.sourcing.lead_time_learning import LEAD_WEIGHTS, SCORED_DAYS
from nightfill.ordering.sourcing.offers import Offers
from nightfill.ordering.terms import days_until

_SAME_OFFER = [*KEY, "supplier", "from_quantity", "pack_size", "currency"]
_POINTS = 16  # At which the chance of a stock-out is worked out.
_SUMS = ["price_changes", "log_change", "extra_stock_value"]


def price_changes(offers: pd.DataFrame, day: date) -> pd.DataFrame:
    """Return by supplier the `price_changes` of the last year, and their summed `log_change`."""
    offers = offers.assign(start=np.nan_to_num(days_until(offers.valid_from, day), nan=-np.inf))
    offers = offers[(offers.start <= 0) & (offers.unit_cost > 0)]
    offers = offers[offers.sku.isin(offers.sku[offers.start >= -SCORED_DAYS])]
    offers = offers.sort_values(["start", "unit_cost"]).drop_duplicates([*_SAME_OFFER, "start"])
    change = np.log(offers.unit_cost / offers.groupby(_SAME_OFFER).unit_cost.shift())
    changes = change[(change.abs() > 1e-9) & (offers.start >= -SCORED_DAYS)]
    return changes.groupby(offers.supplier).agg(price_changes="size", log_change="sum")


def extra_safety_stock(lines: pd.DataFrame, offers: Offers, demand: Demand) -> pd.Series:
    """Return by supplier the value of the safety stock that keeping to its quote would free.

    safety stock = the demand in the cover at the line's service level, less its mean

    The cover is once as uncertain as the supplier's lead time has been, and once as quoted.
    """
    is_stocked = ~lines.gap & ~lines.transfer & ~lines.ended & (lines.max_stock != 0)
    lines = lines[is_stocked & (lines.slowest_days > lines.quoted_days)]
    lines = lines[lines.service_level > 0.5]
    demand, level = demand.take(lines.row.to_numpy(int)), lines.service_level.to_numpy(float)
    totals = [demand.total_quantiles(days) for days in offers.covers[lines.index].T]
    least, most = quantile_at(totals[0], level), quantile_at(totals[-1], level)
    units = np.linspace(least, most, _POINTS, axis=1)
    levels = np.tile(LEVELS, (len(lines), 1))
    enough = np.average([Curves(each, levels)(units) for each in totals], 0, LEAD_WEIGHTS)
    usual = lines.cover_days.to_numpy(int)
    quoted = (usual - (lines.usual_days - lines.quoted_days).clip(lower=0)).to_numpy(int).clip(1)
    as_it_is = Curves(enough, units)(level[:, None])[:, 0] - demand.total_mean(usual)
    if_punctual = quantile_at(demand.total_quantiles(quoted), level) - demand.total_mean(quoted)
    value = (as_it_is - if_punctual).clip(0) * lines.unit_cost
    return value.groupby(lines.supplier).sum().rename("extra_stock_value")


def scorecards(
    scores: pd.DataFrame, parts: Sequence[pd.DataFrame], holding_rate: float
) -> pd.DataFrame:
    """Return the `SCORECARDS` from the delivery `scores`, and each batch's figures by supplier."""
    sums = pd.concat([scores.set_index("supplier"), *parts]).groupby(level=0).sum()
    sums = sums.reindex(columns=sums.columns.union(_SUMS), fill_value=0).astype(float)
    rows = sums.assign(
        on_time=sums.punctual / sums.lines_due,
        in_full=sums.complete / sums.closed,
        lead_time_days=(sums.days_taken / sums.timed).round(1),
        quoted_days=(sums.days_quoted / sums.timed).round(1),
        price_change=np.expm1(sums.log_change / sums.price_changes),
        extra_stock_value=sums.extra_stock_value.round(2),
        yearly_cost=(sums.extra_stock_value * holding_rate).round(2),
    )
    rows = rows[(sums != 0).any(axis=1)].round(4).rename_axis("supplier").reset_index()
    rows = rows.sort_values(["yearly_cost", "supplier"], ascending=[False, True])
    return rows.astype({"supplier": "str"})[schemas.SCORECARDS]
