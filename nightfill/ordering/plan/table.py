"""A plan's tables: its weeks by supplier, category and location, and its orders by sku."""

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats, Ints
from nightfill.history.series import KEY
from nightfill.ordering import schemas
from nightfill.ordering.plan.forward_buy import CAUSES
from nightfill.ordering.plan.limits import JointLimits
from nightfill.ordering.plan.roll import PlannedFlows
from nightfill.ordering.plan.start import GROUP, PlanStart
from nightfill.ordering.sourcing.landed_cost import charges_on
from nightfill.ordering.terms import look_up

ORDER_TERMS = ["supplier", *KEY, "supplier_sku", "name", "pack_size", "currency"]
_ORDER = ["line", "ordered", "arrives", "quantity", "unit_cost"]
_VALUED = ("transferred_in", "transferred_out", "sold", "lost", "wasted", "stock")


def purchases(start: PlanStart, course: PlannedFlows) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the offers that are bought from, and all orders, whose `line` is among them."""
    extras = start.extras
    line = len(start.lines) + np.arange(len(extras))
    tonights = extras.assign(line=line, ordered=0, arrives=extras.lead_time_days)[_ORDER]
    columns = [*ORDER_TERMS, "category", "rate", "unit_freight"]
    offers = pd.concat([start.lines.table[columns], extras[columns]], ignore_index=True)
    orders = pd.concat([course.orders[_ORDER], tonights], ignore_index=True)
    return offers, orders.assign(value=orders.quantity * orders.unit_cost)


def daily_spending(start: PlanStart, course: PlannedFlows, days: int) -> pd.DataFrame:
    """Return the `value` that each `GROUP` orders on each day, and its `freight` in full loads."""
    offers, orders = purchases(start, course)
    table = _PeriodTable(offers, days)
    sums = {
        "value": orders.value,
        "freight": orders.quantity * offers.unit_freight.to_numpy()[orders.line],
    }
    return pd.concat(
        {name: table.of(orders.line, orders.ordered, each) for name, each in sums.items()}, axis=1
    )


def weekly_orders(start: PlanStart, course: PlannedFlows) -> pd.DataFrame:
    """Return each offer's orders by `week`, counted from 0, with the day that the first arrives."""
    offers, orders = purchases(start, course)
    weeks = orders.groupby(["line", (orders.ordered // 7).rename("week")]).agg(
        {"quantity": "sum", "value": "sum", "arrives": "min"}
    )
    terms = offers[[*ORDER_TERMS, "rate"]]
    return weeks.reset_index().join(terms, on="line").drop(columns="line")


def weekly_figures(
    start: PlanStart,
    course: PlannedFlows,
    causes: pd.DataFrame,
    unpaid: pd.DataFrame,
    limits: JointLimits,
) -> pd.DataFrame:
    """Return the `PLAN_FIGURES` by `GROUP` and `week`, counted from 0.

    `unpaid` are earlier deliveries: with the columns of `PlanStart.deliveries`.
    """
    series, count = start.series, len(course.weeks["stock"])
    offers, orders = purchases(start, course)
    by_offer, week = _PeriodTable(offers, count), orders.ordered // 7
    shares = causes.reindex(orders.index, fill_value=0.0)
    figures = {
        "ordered_units": by_offer.of(orders.line, week, orders.quantity),
        "ordered_value": by_offer.of(orders.line, week, orders.value),
        **{name: by_offer.of(orders.line, week, orders.value * shares[name]) for name in CAUSES},
        **_receipts(start, course.orders, unpaid, count, limits),
    }
    by_series, cost = _PeriodTable(series, count), series.unit_cost.to_numpy()
    price = series.price.to_numpy()
    flows = {f"{name}_value": course.weeks[name] * cost for name in _VALUED}
    flows |= {"stock_units": course.weeks["stock"], "cash_in": course.weeks["paid_for"] * price}
    figures |= {name: by_series.of_all(values) for name, values in flows.items()}
    table = pd.concat(figures, axis=1).fillna(0.0)
    by_week = table[table.any(axis=1)].stack().rename_axis([*GROUP, "week"])
    return by_week[schemas.PLAN_FIGURES].reset_index()


def _receipts(
    start: PlanStart, orders: pd.DataFrame, unpaid: pd.DataFrame, weeks: int, limits: JointLimits
) -> dict[str, pd.DataFrame]:
    """Return what suppliers deliver in each week, and what is paid.

    A deposit is paid on ordering, duty and freight on delivery, and the rest after payment_days.
    """
    lines, known = start.lines, pd.concat([start.deliveries[~start.deliveries.transfer], unpaid])
    columns = [*GROUP, "sku"]
    theirs = start.series[columns].iloc[known.row].assign(supplier=known.supplier.array)
    keys = pd.concat([lines.table[columns], theirs], ignore_index=True)
    key = np.r_[orders.line, len(lines) + np.arange(len(known))]
    day = np.r_[orders.arrives, known.due_day].astype(int)
    units = np.r_[orders.quantity * lines["fill_rate"][orders.line], known.expected]
    value = units * np.r_[orders.unit_cost, known.unit_cost]
    terms = look_up(start.network.terms.suppliers, keys.supplier)
    paid, grid = day + terms.payment_days.fillna(0).to_numpy(int)[key], _PeriodTable(keys, weeks)
    placed = np.r_[orders.ordered, known.ordered_day].astype(int)
    deposit = value * terms.deposit_share.fillna(0).to_numpy()[key]
    charges = charges_on(start.network.terms, keys)
    freight = charges.unit_freight.to_numpy() / limits.fill_of(keys)
    on_delivery = value * charges.duty_rate.to_numpy()[key] + units * freight[key]
    payments = (placed, deposit), (day, on_delivery), (paid, value - deposit)
    return {
        "received_units": grid.of(key, day // 7, units),
        "received_value": grid.of(key, day // 7, value),
        "cash_out": sum(grid.of(key, when // 7, money) for when, money in payments),
    }


class _PeriodTable:
    """Adds figures up in a table of the `GROUP`s of some rows by period."""

    def __init__(self, rows: pd.DataFrame, periods: int) -> None:
        groups = rows.groupby(GROUP)
        self._group, self._periods = groups.ngroup().to_numpy(), periods
        self._index = groups.size().index

    def of(self, rows: Ints, period: Ints, values: Floats) -> pd.DataFrame:
        """Add up entries. Those outside the periods are left out."""
        width = self._periods + 2
        cell = self._group[rows] * width + np.asarray(period).clip(-1, self._periods) + 1
        sums = np.bincount(cell, values, len(self._index) * width).reshape(-1, width)
        return pd.DataFrame(sums[:, 1:-1], self._index, dtype=float)

    def of_all(self, values: Floats) -> pd.DataFrame:
        """Add up an array of period by row."""
        sums = [np.bincount(self._group, each, len(self._index)) for each in values]
        return pd.DataFrame(np.column_stack(sums), self._index, dtype=float)
