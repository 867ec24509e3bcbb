"""A small shop with known demand, put through the ordering without Spark."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

from nightfill.data.schema import ColumnKind
from nightfill.data.tables import TABLES
from nightfill.history.sales_record import WEEKS, SalesRecord
from nightfill.models.demand import LEVELS, Demand
from nightfill.ordering import schemas, terms
from nightfill.ordering.decisions import by_series, results_of
from nightfill.ordering.explain.exception_rules import margin_at_risk, of_totals
from nightfill.ordering.explain.summary import totals_of
from nightfill.ordering.inventory.counts import counted_lots, counted_stock, with_web_shops
from nightfill.ordering.inventory.open_transfers import transfers_on
from nightfill.ordering.inventory.purchases import purchases_on, unsettled
from nightfill.ordering.inventory.sales_orders import sales_orders_on
from nightfill.ordering.joint.joint_replenishment import as_settled, coupled, settle
from nightfill.ordering.proposal import Proposal, propose, with_basket_savings
from nightfill.ordering.sourcing.basket_costs import savings_of
from nightfill.ordering.sourcing.lead_time_learning import observe
from nightfill.ordering.sourcing.offers import in_shop_terms
from nightfill.settings import Settings
from tests.support.schemas import check_table

MONDAY = date(2026, 6, 1)
DAYS = 56
HORIZONS = np.array([1, 2, 3, 5, 7, 10, 14, 21, 28, 42, DAYS])
DEFAULTS = {
    "sku": "A", "supplier": "Acme", "order_id": "PO-1", "status": "open", "date": -1,
    "unit_cost": 10, "ordered_on": -1,
}  # fmt: skip


def on(days):
    return MONDAY + timedelta(days)


def table(name, rows=()):
    """Return rows as the lake would. Dates are given in days from Monday."""
    columns = {}
    for column in TABLES[name].columns:
        values = [row.get(column.name, DEFAULTS.get(column.name)) for row in rows]
        if name == "closures" and column.name == "supplier":
            values = [row.get("supplier") for row in rows]
        if column.kind is ColumnKind.DATE:
            dates = [None if days is None else on(days) for days in values]
            columns[column.name] = np.array(dates, "datetime64[s]")
        elif column.kind.arrow == ColumnKind.NUMBER.arrow:
            columns[column.name] = np.array(values, float)
        else:
            columns[column.name] = pd.Series([text or "" for text in values], dtype="str")
    return pd.DataFrame(columns)


def check(rows, schema):
    return check_table(rows, schema, schemas.COLUMNS)


def check_same(revised, proposed):
    """The night revises a proposal where these tests propose again. Both must agree."""
    same = partial(pd.testing.assert_frame_equal, check_exact=True)
    same(revised.lines, proposed.lines, check_index_type=False)
    same(revised.offers.table, proposed.offers.table, check_index_type=False)
    steps = (
        each.steps.sort_values(["line", "step"], ignore_index=True) for each in (revised, proposed)
    )
    same(*steps)


def poisson(daily_means):
    """Return demand with these means: one for each series, or one for each series and day."""
    daily = np.array([np.resize(np.array(mean, float), DAYS) for mean in daily_means])
    means = daily.reshape(-1, DAYS).cumsum(axis=1)[:, HORIZONS - 1, None]
    counts = stats.poisson.ppf(LEVELS, means)
    within = (LEVELS - stats.poisson.cdf(counts - 1, means)) / stats.poisson.pmf(counts, means)
    return Demand.lasting(daily, HORIZONS, counts - 0.5 + within, np.ones(len(daily), bool))


def sales_record(series, demand):
    """Return what each series has `sold` by week, up to the eve: by default, its forecast."""
    weekly = np.tile(7.0 * demand.daily_mean.mean(axis=1, keepdims=True), WEEKS)
    for row, one in enumerate(series):
        if "sold" in one:
            weekly[row] = np.r_[np.zeros(WEEKS), one["sold"]][-WEEKS:]
    plans = {"age_days": 800, "promoted_in_days": np.inf, "growth": 1, "peers_weekly": 0}
    plans["shops_weekly"] = 0
    figures = {
        name: np.array([one.get(name, usual) for one in series], float)
        for name, usual in plans.items()
    }
    return SalesRecord(weekly, **figures)


@dataclass
class Outcome:
    orders: pd.DataFrame
    transfers: pd.DataFrame
    decisions: pd.DataFrame
    exceptions: pd.DataFrame
    budgets: pd.DataFrame
    proposal: Proposal
    unusual: pd.DataFrame

    @property
    def quantity(self):
        return self.orders.quantity.sum()

    @property
    def quantities(self):
        return dict(zip(self.decisions.sku, self.decisions.quantity, strict=True))

    @property
    def sent(self):
        return self.transfers.groupby("location").quantity.sum().to_dict()

    def at(self, location, sku="A"):
        return self.decisions.set_index(["sku", "location"]).loc[sku, location]

    @property
    def decision(self):
        return self.decisions.iloc[0]

    @property
    def kinds(self):
        return list(self.exceptions.kind)


def order(series=({},), *, settings=None, day=0, rewind=False, demand=None, **rows):
    """Order for some series, each a dict of sku, location, `sells` a day, price and on_hand.

    Unless told otherwise, Acme offers each sku at 10, takes orders daily and needs two days.
    """
    day, settings = on(day), Settings.model_validate(settings or {})
    defaults = {"sku": "A", "location": "", "sells": 0, "price": 20, "on_hand": 0, "stale": False}
    given = [defaults | {"override_units": 0} | one for one in series]
    series = pd.DataFrame(given).astype({"price": float})
    series = series.assign(planned_price=series.get("planned_price", series.price))
    demand = demand or poisson(series.pop("sells"))
    rows.setdefault("offers", [{"sku": sku} for sku in series.sku.unique()])
    rows.setdefault("suppliers", [{"lead_time_days": 2}])
    rows.setdefault("stock", [one | {"date": (day - MONDAY).days - 1} for one in given])

    tables = {name: table(name, rows.get(name, ())) for name in terms.TABLES}
    tables["offers"] = in_shop_terms(tables["offers"], tables["suppliers"], settings.currencies)
    shop = terms.Terms(
        **tables, costs=settings.costs, budgets=settings.budgets, ordering=settings.ordering
    )
    counted, sales = table("stock", rows["stock"]), table("sales", rows.get("sales", ()))
    counts = counted.groupby("location", as_index=False).date.max()
    counts = with_web_shops(counts, shop.locations)
    stock = counted_stock(day, series, counts, counted, sales).assign(held=series.stale)
    listed = table("purchase_orders", rows.get("purchase_orders", ()))
    purchases = purchases_on(shop, day, listed, rewind=rewind)
    record = observe(shop, day, purchases).performance(shop.ordering.quote_weight)
    purchases = unsettled(shop, day, purchases, counted[["location", "date"]])

    moving = table("transfers", rows.get("transfers", ()))
    under_way = transfers_on(shop, day, moving, rewind=rewind) if len(moving) else None
    sold = sales_record(given, demand)
    given = (day, series, demand, sold, stock, purchases, record, under_way)
    booked = sales_orders_on(
        day, table("sales_orders", rows.get("sales_orders", ())), rewind=rewind
    )
    given += (booked if len(booked) else None, counted_lots(day, series, counts, counted))
    proposal = propose(shop, *given)
    if len(savings := savings_of([proposal.volumes], shop.costs)):
        first, proposal = proposal, propose(replace(shop, basket_savings=savings), *given)
        if not first.network.tiers():
            check_same(with_basket_savings(first, savings), proposal)
    tied = proposal.lines[coupled(proposal.lines, shop.budgets)]
    changes, budgets = settle(day, tied, proposal.steps, shop.budgets, record.spending)
    final = replace(proposal, lines=as_settled(proposal.lines, changes))
    decided = by_series(final)
    results = results_of(final, decided, pd.concat([purchases, under_way], ignore_index=True))
    totals = totals_of(results["orders"], decided, margin_at_risk(shop, decided))
    for rows, schema in [
        (stock.drop(columns="held"), schemas.STOCK_COUNTS),
        (purchases, schemas.PURCHASE_LINES),
        (final.series, schemas.SERIES),
        (final.offers.table, schemas.OFFERS),
        (final.lines, schemas.LINES),
        (final.steps, schemas.STEPS),
        (final.deliveries, schemas.DELIVERIES),
        (final.moves, schemas.MOVES),
        (final.sales_orders, schemas.BOOKED_LINES),
        (decided, schemas.SERIES_DECISIONS),
        (budgets, schemas.BUDGETS),
        *((rows, getattr(schemas, name.upper())) for name, rows in results.items()),
    ]:
        check(rows, schema)
    unusual = of_totals(totals.by_basket)
    return Outcome(**results, budgets=budgets, proposal=final, unusual=unusual)


def needing(units, **more):
    """Order for a product that never sold, and lacks so many units of its min_stock."""
    return order(limits=[{"min_stock": units, "max_stock": more.pop("max_stock", None)}], **more)


def deliveries(days_taken, **more):
    """Return closed purchase lines, one a week, that took so many days each."""
    return [
        {"ordered_on": -7 * week, "received_on": days - 7 * week, "quantity": 100, "received": 100}
        | {"status": "closed", **more}
        for week, days in enumerate(days_taken, start=4)
    ]
