"""Customers' open order lines, and how they meet the forecast and the stock that is reserved.

The forecast was learned from sales that include such orders, so a line consumes the forecast
around its due date. The stock that is `reserved` is taken to be for the earliest lines. That way
a booked unit is counted once, whichever of the three shows it.
"""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd

from nightfill.core.arrays import Bools, Floats, Ints
from nightfill.history.sales_record import SalesRecord
from nightfill.models.adjustments import with_mean
from nightfill.models.demand import Demand
from nightfill.ordering import schemas
from nightfill.ordering.inventory.bookings import Bookings
from nightfill.ordering.network.topology import Network
from nightfill.ordering.terms import Terms, days_until, look_up, plain_text, rows_of

FURTHEST_DAYS = 730  # A line that is due later is beyond any lead time and cycle.
REPEAT_WEEKS = 3  # Sales in so many weeks show that a product is asked for again.
LATER_RATE_DAYS = 7
"""The forecast's last days give the rate of all later ones, so no order consumes them."""


def sales_orders_on(day: date, sales_orders: pd.DataFrame, *, rewind: bool = False) -> pd.DataFrame:
    """Return the `SALES_ORDER_LINES` that are open.

    With `rewind`, a line with an `ordered_on` was wholly open from then until its due date.
    """
    rows = plain_text(sales_orders)
    due_day, ordered_day = days_until(rows.due_on, day), days_until(rows.ordered_on, day)
    outstanding = (rows.quantity - rows.delivered.fillna(0)) * (rows.status == "open")
    if rewind:
        was_open = (ordered_day < 0) & (due_day >= 0) & rows.status.isin(["open", "closed"])
        outstanding = outstanding.mask(was_open, rows.quantity).mask(ordered_day >= 0, 0)
    lines = rows.assign(due_day=due_day, outstanding=outstanding.round(9))
    return lines.loc[lines.outstanding > 0, schemas.SALES_ORDER_LINES]


def only_to_order(network: Network, sales: SalesRecord, override_units: Floats) -> Bools:
    """Mark the series of the products whose sales so far may all be one-off orders.

    Their forecast would buy a delivered order a second time. A launch date or a buyer's override
    says that the product is meant for stock.
    """
    terms, skus = network.terms, network.keys.sku
    if not terms.first_booked:
        return np.zeros(len(skus), bool)
    marked = skus.isin(terms.first_booked) & look_up(terms.products, skus).launched_on.isna()
    weeks = (
        pd.DataFrame(sales.weekly[marked] > 0).groupby(skus[marked].to_numpy()).any().sum(axis=1)
    )
    return np.asarray((skus.map(weeks) < REPEAT_WEEKS) & (override_units == 0))


def without_forecast(demand: Demand, rows: Bools) -> Demand:
    """Return the demand with none for some series."""
    if not rows.any():
        return demand
    daily, quantiles = demand.daily_mean.copy(), demand.quantiles.copy()
    daily[rows] = quantiles[rows] = 0
    return replace(demand, daily_mean=daily, quantiles=quantiles)


def without_futile_reservations(
    network: Network, lines: pd.DataFrame, stock: pd.DataFrame, lots: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the stock and its lots, less the reservations that expire before their lines are due.

    The lots come in the order of their expiry. Released, they sell to others or count as expiring.
    """
    if (held := lots[lots.reserved > 0]).empty:
        return stock, lots
    lines = lines.assign(row=rows_of(network.keys, lines)).query("row >= 0")
    lines = lines.assign(row=network.sells_from[lines.row])
    pairs = held[["row", "last_day"]].reset_index(names="lot").merge(lines, on="row")
    too_late = (pairs.outstanding * (pairs.due_day > pairs.last_day)).groupby(pairs.lot).sum()
    booked = np.bincount(lines.row, lines.outstanding, len(network))
    reserved = np.bincount(network.sells_from, stock.reserved, len(network))
    wanted = np.maximum(booked, reserved)[held.row] - too_late.reindex(held.index, fill_value=0)
    futile = (held.reserved.groupby(held.row).cumsum() - wanted).clip(0).groupby(held.row).cummax()
    freed = (futile - futile.groupby(held.row).shift(fill_value=0)).round(9)
    return (
        stock.assign(reserved=(stock.reserved - np.bincount(held.row, freed, len(stock))).round(9)),
        lots.assign(units=lots.units.add(freed, fill_value=0)),
    )


def against_reserved(
    network: Network, lines: pd.DataFrame, stock: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the `BOOKED_LINES` in the order of their due dates, and the stock's new `reserved`.

    Reserved units that are on hand stay reserved, and their lines need no more. What is reserved
    for the lines beyond that is released, so that they are bought for their due date and not now.
    """
    lines = lines.assign(row=rows_of(network.keys, lines)).query("row >= 0")
    lines = lines.sort_values(["due_day", "order_id", "customer", "row", "outstanding"])
    count, shelf = len(network), network.sells_from[lines.row]
    booked = np.bincount(shelf, lines.outstanding, count)
    reserved = np.bincount(network.sells_from, stock.reserved, count)
    for_lines = np.minimum(reserved, booked)
    on_hand = (stock.on_hand - stock.expired).to_numpy()
    set_aside = np.clip(on_hand - (reserved - for_lines), 0, for_lines)
    released = np.divide(for_lines - set_aside, reserved, out=np.zeros(count), where=reserved > 0)
    unreserved = lines.outstanding.groupby(shelf).cumsum() - set_aside[shelf]
    lines = lines.assign(unreserved=unreserved.clip(0, lines.outstanding).round(9))
    kept = (stock.reserved * (1 - released[network.sells_from])).round(9)
    return lines[schemas.BOOKED_LINES].reset_index(drop=True), stock.assign(reserved=kept)


def left_by(terms: Terms, lines: pd.DataFrame, rows: Ints, daily: Floats) -> tuple[Floats, Floats]:
    """Return the forecast of some `rows` that their lines leave, and the units that count sooner.

    A line takes the forecast of its own day and the `consumption_days` before it, latest first,
    and then that of as many days after it. A unit that takes the place of an earlier day's counts
    on that day and not on its own, so that booking never lowers the demand up to any day. Both
    results are by day, and the second adds up to 0.
    """
    days, window_days = daily.shape[1], terms.ordering.consumption_days
    # An overdue line belongs to the forecast of days that have gone.
    unplaced = by_day(lines, lines.outstanding * (lines.due_day >= 0), rows, days)
    left, sooner = daily.astype(float), np.zeros(daily.shape)
    for shift in (*range(0, -window_days - 1, -1), *range(1, window_days + 1)):
        if abs(shift) < days:
            first, last = max(0, -shift), days - max(0, shift)
            due, then = np.s_[:, first:last], np.s_[:, first + shift : last + shift]
            taken = np.minimum(unplaced[due], left[then])
            unplaced[due] -= taken
            left[then] -= taken
            if shift < 0:
                sooner[then] += taken
                sooner[due] -= taken
    return left, sooner


def by_day(lines: pd.DataFrame, units: pd.Series, rows: Ints, days: int) -> Floats:
    """Return the units of lines at some ascending `rows`, by due day. The overdue are due today."""
    table, within = np.zeros((len(rows), days)), lines.due_day < days
    cells = (
        np.searchsorted(rows, lines.row[within]),
        lines.due_day[within].clip(lower=0).astype(int),
    )
    np.add.at(table, cells, units[within])
    return table


def book(
    network: Network, lines: pd.DataFrame, demand: Demand, ends_in_days: Floats
) -> tuple[Demand, Bookings | None]:
    """Return the demand that is not booked yet, and what is booked from each series' own stock.

    The spread stays as it was, so orders within the forecast change neither the total nor the
    safety stock. What is due after a product's end is bought with its last order.
    """
    lines = lines[lines.due_day < FURTHEST_DAYS]
    if lines.empty:
        return demand, None
    last_day = (ends_in_days[lines.row] - 1).clip(0)
    lines = lines.assign(due_day=np.minimum(lines.due_day, last_day))
    rows, days = np.unique(lines.row), max(int(lines.due_day.max()), 0) + 1
    own = demand.take(rows)
    left, sooner = left_by(network.terms, lines, rows, own.daily_mean[:, :-LATER_RATE_DAYS])
    own, daily, quantiles = with_mean(own, left), demand.daily_mean.copy(), demand.quantiles.copy()
    daily[rows], quantiles[rows] = own.daily_mean, own.quantiles

    due = by_day(lines, lines.outstanding, rows, max(days, sooner.shape[1]))
    counted = due + np.pad(sooner, ((0, 0), (0, due.shape[1] - sooner.shape[1])))
    set_aside = by_day(lines, lines.outstanding - lines.unreserved, rows, days).sum(axis=1)[:, None]
    due, claimed = (
        (np.pad(units, ((0, 0), (1, 0))).cumsum(axis=1) - set_aside).clip(0)
        for units in (due, counted)
    )
    bookings = Bookings.of(len(network), network.sells_from[rows], due, claimed)
    return replace(demand, daily_mean=daily, quantiles=quantiles), bookings
