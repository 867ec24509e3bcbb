"""Stock beyond the need: what will expire, what no longer sells, and what is simply too much."""

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats, Ints
from nightfill.ordering.excess.need import Need
from nightfill.ordering.inventory.projection import InventoryProjection
from nightfill.ordering.proposal import Proposal


def expiring_units(proposal: Proposal, series: pd.DataFrame, need: Need) -> tuple[Floats, Ints]:
    """Return the units of each series' stock that expire even if it sells well, and by which day.

    expiring = the largest, over the lots, of (units that must have sold by its expiry - demand)
    """
    units, day = np.zeros(len(series)), np.zeros(len(series), int)
    supply, lives = proposal.supply, series.shelf_life_days.to_numpy(float)
    is_dated = supply.dated.units.any(axis=1) if supply.dated else False
    rows = np.flatnonzero((np.isfinite(lives) | is_dated) & (series.stock > 0))
    if not rows.size:
        return units, day
    regular = proposal.lines[~proposal.lines.gap].set_index("row").reindex(rows)
    arrival = regular.lead_time_days.fillna(0).to_numpy(int)
    cover = regular.cover_days.fillna(1).to_numpy(int).clip(arrival + 1)
    supply, need, own = supply.take(rows), need.take(rows), series.iloc[rows]
    shelf = InventoryProjection(supply, arrival, cover, lives[rows])
    dated = [supply.dated.expiry_days] if supply.dated else []
    last_day = np.minimum(own.selling_days, proposal.network.terms.costs.write_off_days).to_numpy()
    for expiry in np.sort(np.column_stack([shelf.stock_expiry, shelf.lot_expiry, *dated])).T:
        days = np.minimum(expiry, last_day)
        through = np.minimum(shelf.expired(days), own.stock)
        unsold = (through - need.sells(days) - need.booked(days)).to_numpy()
        is_more = (unsold > units[rows]) & (expiry <= last_day)
        units[rows[is_more]], day[rows[is_more]] = unsold[is_more], days[is_more]
    return np.minimum(units, series.spare).round(9).to_numpy(), day


def excess_stock(
    series: pd.DataFrame, need: Need, expiring: Floats, expiry_day: Ints, write_off_days: int
) -> pd.DataFrame:
    """Return the `series` that have too much, once for each kind.

    excess = stock - expiring - what sells by the horizon - all that is booked - safety stock

    Less than the smallest order is no overstock, as the product cannot be bought without it.
    """
    horizon, lasting = series.horizon_days.to_numpy(), series.stock - expiring
    over = lasting - need.sells(horizon) - need.booked() - series.buffer
    over = np.minimum(over, series.spare - expiring).round(9)
    is_dead = (series.sold_91_days <= 0) & (need.sells(horizon, 0.5) < 1)
    is_dead |= series.selling_days == 0
    spoiling = series.assign(
        kind="expiring",
        quantity=expiring,
        horizon_days=expiry_day,
        last_day=expiry_day,
        ahead=need.sells(expiry_day) + need.booked(expiry_day),
    )
    too_much = series.assign(
        kind=np.where(is_dead, "dead", "overstock"),
        quantity=over.where(is_dead | (over >= series.smallest_order), 0),
        last_day=np.minimum(series.selling_days, np.maximum(write_off_days, horizon)),
        ahead=lasting - over,
    )
    rows = pd.concat([spoiling, too_much], ignore_index=True)
    rows = rows[(rows.quantity > 0) & rows.judged].reset_index(drop=True)
    given = rows.ahead.to_numpy(), rows.quantity.to_numpy(), np.zeros(len(rows), int)
    cost, chance = need.take(rows.row.to_numpy()).left_over(rows, *given, rows.last_day.to_numpy())
    return rows.assign(cost_of_leaving=cost * rows.quantity, chance=chance)
