"""What a replayed rule cost."""

import math
from copy import copy

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats
from nightfill.history.windows import ratio
from nightfill.ordering.schemas import LOAD_SHARES
from nightfill.ordering.sourcing.landed_cost import charges_on, landed_cost, whole_loads
from nightfill.ordering.terms import BASKET, look_up
from nightfill.simulation.policy_run import PolicyRun
from nightfill.simulation.scenario import BacktestScenario
from nightfill.simulation.schemas import COSTS

GROUP = ["category", "usual_supplier"]
_ORDER = [*BASKET, "ordered"]


def stock_costs(scenario: BacktestScenario, run: PolicyRun) -> dict[str, Floats]:
    """Return what each series has cost since the warm-up by having too much or too little.

    holding  = stock at each day's close, on the road too, x unit cost x holding rate / 365
    shortage = (lost units + days waited x waiting share) x margin x lost margin share
    waste    = spoiled and written-off units x unit cost x (1 - salvage share)
    """
    unit_cost, units, costs = scenario.series.unit_cost.to_numpy(), run.units, scenario.terms.costs
    short = units["lost"] + units["waited"] * costs.waiting_share_per_day
    return {
        "holding": units["held"] * unit_cost * costs.holding_rate / 365,
        "shortage": short * scenario.series.shortage_cost.to_numpy(),
        "waste": units["wasted"] * unit_cost * (1 - costs.salvage_share),
    }


def group_costs(scenario: BacktestScenario, run: PolicyRun) -> pd.DataFrame:
    """Return each `GROUP`'s costs but for ordering, and other sums. The sums of shards add up."""
    series, units, shelves = scenario.series, run.units, run.shelves
    mean_stock = units["held"] * series.unit_cost / (scenario.days - run.warm_up_days)
    sums = _groups(series).assign(
        **_series_costs(scenario, run, _mean_premium(scenario, run)),
        sold_value=units["sold"] * series.unit_cost,
        mean_stock=mean_stock,
        stock_at_sources=mean_stock * scenario.network.supplies,
        closing_stock=(shelves.on_hand + shelves.in_transit) * series.unit_cost,
        **{f"{name}_units": units[name] for name in ("sold", "lost", "sent", "unsent", "moved")},
    )
    return sums[series.costed].groupby(GROUP).sum()


def weekly_costs(scenario: BacktestScenario, run: PolicyRun) -> pd.Series:
    """Return the costs but for ordering of each `week` since the warm-up. The last may be short."""
    weeks = math.ceil((scenario.days - run.warm_up_days) / 7)
    then, premium, so_far = copy(run), _mean_premium(scenario, run), [0.0]
    for units in [*run.units_by_week, run.units][:weeks]:
        then.units = units
        parts = np.array(list(_series_costs(scenario, then, premium).values()))
        so_far.append(parts[:, scenario.series.costed.to_numpy()].sum())
    return pd.Series(np.diff(so_far)).rename_axis("week")


def _series_costs(scenario: BacktestScenario, run: PolicyRun, premium: Floats) -> dict[str, Floats]:
    """Return each series' `stock_costs`, and two more.

    moving = units moved between stores x move cost
    price  = units sold or wasted x `premium`, their mean price less the usual offer's unit cost
    """
    return stock_costs(scenario, run) | {
        "moving": run.units["moved"] * (scenario.terms.costs.move_cost or 0.0),
        "price": (run.units["sold"] + run.units["wasted"]) * premium,
    }


def order_values(scenario: BacktestScenario, run: PolicyRun) -> pd.DataFrame:
    """Return each `GROUP`'s value, room and freight in each order, whose lines span shards."""
    lines = _with_charges(scenario, run.lines.query("ordered >= @run.warm_up_days"))
    lines = lines[scenario.series.costed.to_numpy()[lines.row]]
    about = _groups(scenario.series).assign(location=scenario.series.location)
    sums = lines[["unit_cost", "unit_freight", *LOAD_SHARES]].mul(lines.quantity, axis=0)
    sums = sums.rename(columns={"unit_cost": "value", "unit_freight": "freight"})
    keys = lines.join(about, on="row")
    return sums.groupby([keys[name] for name in (*_ORDER, *GROUP)]).sum()


def daily_purchases(scenario: BacktestScenario, run: PolicyRun) -> pd.Series:
    """Return the value that is ordered on each day, the warm-up's included."""
    lines = run.lines.query("ordered >= 0")
    days, value = lines.ordered.to_numpy(int), lines.quantity * lines.unit_cost
    return pd.Series(np.bincount(days, value.to_numpy(float), scenario.days), dtype=float)


def ordering_costs(
    values: pd.DataFrame, suppliers: pd.DataFrame, share_of_value: float
) -> pd.DataFrame:
    """Return each rule's orders, those under the minimum and their cost, by `GROUP` and day.

    ordering = the supplier's order cost, split by value + value x `share_of_value`
    freight  = whole loads x load cost, split by room - the freight in the goods' landed cost
    """
    parts = values.reset_index()
    terms = look_up(suppliers, parts.supplier)
    orders = parts.groupby(["rule", *_ORDER])[["value", "freight", *LOAD_SHARES]].transform("sum")
    total = orders.value
    share = (parts.value / total).fillna(0)
    loads = whole_loads(orders[LOAD_SHARES].to_numpy()) * (parts.freight / orders.freight).fillna(0)
    paid = loads * terms.load_cost.fillna(0)
    sums = parts[["rule", *GROUP, "ordered"]].assign(
        ordering=share * terms.order_cost.fillna(0) + parts.value * share_of_value,
        orders=share,
        small_orders=share * (total.round(6) < terms.min_order_value),
        freight=paid - parts.freight,
        loads=loads,
        freight_paid=paid,
    )
    return sums.groupby(["rule", *GROUP, "ordered"]).sum()


def key_figures(sums: pd.DataFrame, days: int) -> pd.DataFrame:
    """Add the total cost, the fill rate and the yearly turns to rows of sums over `days`."""
    return sums.assign(
        total=sums[COSTS].sum(axis=1),
        fill_rate=sums.sold_units / (sums.sold_units + sums.lost_units),
        turns=sums.sold_value * 365 / days / sums.mean_stock.where(sums.mean_stock > 0),
    )


def decision_impact(actual: pd.Series, *, naive: float, oracle: float) -> pd.DataFrame:
    """Return the Decision Impact of forecasts whose orders had these `actual` costs.

    DIao = cost(actual) - cost(oracle)    what a better forecast could still earn
    DIno = cost(naive) - cost(oracle)     what any forecast could earn
    DIna = cost(naive) - cost(actual)     what this one earns
    """
    return pd.DataFrame({"DIao": actual - oracle, "DIno": naive - oracle, "DIna": naive - actual})


def _with_charges(scenario: BacktestScenario, lines: pd.DataFrame) -> pd.DataFrame:
    lines = lines.assign(sku=scenario.series.sku.array.take(lines.row.to_numpy(int)))
    return lines.join(charges_on(scenario.terms, lines))


def _groups(series: pd.DataFrame) -> pd.DataFrame:
    return series[["category", "supplier"]].set_axis(GROUP, axis=1)


def _mean_premium(scenario: BacktestScenario, run: PolicyRun) -> Floats:
    """Return what each series' stock has cost its root above the usual offer, per unit.

    Booked on the day of the order, a discount would reward a rule for stocking up at the end.
    """
    lines, count = run.lines.query("arrives < @scenario.days"), len(scenario.series)
    usual = scenario.series.unit_cost.to_numpy()[lines.row]
    premium = (landed_cost(_with_charges(scenario, lines)) - usual) * (lines.unit_cost > 0)
    root = scenario.network.root
    opening = np.bincount(root, run.opening, count).astype(float)
    units = opening + np.bincount(root[lines.row], lines.delivered, count)
    paid = np.bincount(root[lines.row], lines.delivered * premium, count).astype(float)
    return ratio(paid, units, 0)[root]
