"""What a replayed rule cost."""

import numpy as np
import pandas as pd

from nightfill.arrays import Floats
from nightfill.history.windows import ratio
from nightfill.ordering.terms import BASKET, look_up
from nightfill.simulation.branch import Branch
from nightfill.simulation.scene import Scene

GROUP = ["category", "usual_supplier"]
COSTS = ["holding", "shortage", "waste", "ordering", "price"]
_ORDER = [*BASKET, "ordered"]


def group_costs(scene: Scene, branch: Branch) -> pd.DataFrame:
    """Return each `GROUP`'s sums since the warm-up. The sums of shards add up.

    holding  = stock at each day's close x unit cost x holding rate / 365
    shortage = lost units x margin x lost margin share
    waste    = spoiled and written-off units x unit cost x (1 - salvage share)
    price    = units sold or wasted x (their mean price - the usual offer's unit cost)
    """
    series, units, costs = scene.series, branch.units, scene.terms.costs
    held_value = units["held"] * series.unit_cost
    sums = _groups(series).assign(
        holding=held_value * costs.holding_rate / 365,
        shortage=units["lost"] * series.shortage_cost,
        waste=units["wasted"] * series.unit_cost * (1 - costs.salvage_share),
        price=(units["sold"] + units["wasted"]) * _mean_premium(scene, branch),
        sold_units=units["sold"],
        lost_units=units["lost"],
        sold_value=units["sold"] * series.unit_cost,
        mean_stock=held_value / (scene.days - branch.warm_up_days),
        closing_stock=branch.shelves.on_hand * series.unit_cost,
    )
    return sums[series.costed].groupby(GROUP).sum()


def order_values(scene: Scene, branch: Branch) -> pd.Series:
    """Return the value that each `GROUP` has in each order. An order's lines lie in many shards."""
    lines = branch.lines[branch.lines.ordered >= branch.warm_up_days]
    lines = lines[scene.series.costed.to_numpy()[lines.row]]
    about = _groups(scene.series).assign(location=scene.series.location)
    lines = lines.join(about, on="row").assign(value=lines.quantity * lines.unit_cost)
    return lines.groupby([*_ORDER, *GROUP]).value.sum()


def ordering_costs(
    values: pd.Series, suppliers: pd.DataFrame, share_of_value: float
) -> pd.DataFrame:
    """Return each rule's orders, those under the minimum and their cost, by `GROUP`.

    ordering = the supplier's order cost, split by value + value x `share_of_value`
    """
    parts = values.reset_index()
    terms = look_up(suppliers, parts.supplier)
    total = parts.groupby(["rule", *_ORDER]).value.transform("sum")
    share = (parts.value / total).fillna(0)
    sums = parts[["rule", *GROUP]].assign(
        ordering=share * terms.order_cost.fillna(0) + parts.value * share_of_value,
        orders=share,
        small_orders=share * (total.round(6) < terms.min_order_value),
    )
    return sums.groupby(["rule", *GROUP]).sum()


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


def _groups(series: pd.DataFrame) -> pd.DataFrame:
    return series[["category", "supplier"]].set_axis(GROUP, axis=1)


def _mean_premium(scene: Scene, branch: Branch) -> Floats:
    """Return what each series' stock has cost above its usual offer, per unit.

    Booked on the day of the order, a discount would reward a rule for stocking up at the end.
    """
    lines, count = branch.lines[branch.lines.arrives < scene.days], len(scene.series)
    premium = (lines.unit_cost - scene.series.unit_cost.to_numpy()[lines.row]) * (
        lines.unit_cost > 0
    )
    units = branch.opening + np.bincount(lines.row, lines.delivered, count)
    paid = np.bincount(lines.row, lines.delivered * premium, count).astype(float)
    return ratio(paid, units, 0)
