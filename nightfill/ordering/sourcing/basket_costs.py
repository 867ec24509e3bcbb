"""What a supplier's minimum order value and order cost add to each unit that is bought from it.

That depends on all that a location buys from the supplier, and so on every shard. Each shard
reports its volumes, and their sum shows where another supplier is cheaper after all.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats
from nightfill.ordering.sourcing.offers import Offers
from nightfill.settings.ordering import Costs

LEAST_SAVING = 0.01
"""The estimate is rough, so a smaller share of the cost moves no line."""
SWITCH = ["location", "preferred", "supplier"]
"""The series of a location that prefer one supplier on their own merits, and could use another."""
_SUMS = ["daily_value", "cycle_value", "usable_value", "room_value"]
_HOW = {**dict.fromkeys(_SUMS, "sum"), "premium": "min", "minimum": "max", "order_cost": "max"}


def volumes_of(
    offers: Offers, rate: Floats, need: Floats, costs: Costs, choice: pd.DataFrame
) -> pd.DataFrame:
    """Return what could be bought under each `SWITCH`, and the least `premium` that it costs.

    `choice` has those columns for each offer. The premium is NaN for one that is no candidate.
    """
    life_days = np.minimum(offers["shelf_life_days"], costs.write_off_days)
    units = {
        "daily_value": rate,
        "cycle_value": np.maximum(rate * (offers["cover_days"] - offers["lead_time_days"]), need),
        "usable_value": np.maximum(rate * life_days, need).clip(1),
        "room_value": np.fmin(offers["max_stock"], offers["guard_limit"]).clip(need, 1e12),
    }
    rows = choice.assign(
        **{name: values * offers["unit_cost"] for name, values in units.items()},
        minimum=offers["min_order_value"],
        order_cost=offers["order_cost"],
    )
    return _summed(rows.dropna(subset="premium"))


def savings_of(parts: Iterable[pd.DataFrame], costs: Costs) -> pd.Series:
    """Return by `SWITCH` the share of the cost that it saves in minimums and order costs."""
    volumes = _summed(pd.concat(parts)).round(dict.fromkeys(_SUMS, 4))
    is_own = volumes.preferred == volumes.supplier
    own, others = volumes[is_own].set_index(["location", "supplier"]), volumes[~is_own]
    if others.empty:
        return pd.Series(index=pd.MultiIndex.from_frame(others[SWITCH]), dtype=float)
    joined = others[_SUMS] + others[SWITCH].join(own[_SUMS], on=own.index.names)[_SUMS].fillna(0)
    before = others.join(_surcharge(own, costs).rename("share"), on=["location", "preferred"]).share
    saved = before - _surcharge(others.assign(**joined), costs)
    saved = saved.round(6).set_axis(pd.MultiIndex.from_frame(others[SWITCH]))
    # Two small baskets may each gain by joining the other. Only one of them moves.
    back = saved.reindex(saved.index.swaplevel(1, 2)).to_numpy()
    yields = (back > saved) | ((back == saved) & (others.supplier > others.preferred).to_numpy())
    return saved[(saved >= LEAST_SAVING) & ~yields]


def net_premium(rows: pd.DataFrame, savings: pd.Series) -> Floats:
    """Return each row's `premium` less what its `SWITCH` saves."""
    saved = savings.reindex(pd.MultiIndex.from_frame(rows[SWITCH]), fill_value=0.0)
    return np.asarray(rows.premium.to_numpy() - saved.to_numpy())


def economic_order_value(order_cost: Floats, daily_value: Floats, holding_rate: float) -> Floats:
    """Return the economic order quantity in money: sqrt(2 * order cost * daily value / holding)."""
    return np.sqrt(2 * order_cost * daily_value / (holding_rate / 365))


def _surcharge(baskets: pd.DataFrame, costs: Costs) -> pd.Series:
    """Return what each basket's terms add to its cost, as a share of it.

    lot = max(minimum, a cycle's worth, economic order value)
    share = (lot + order cost) / usable part of the lot - 1 + holding * extra days / 2

    A minimum beyond what `max_stock` and the guard allow is never met, and doubles the cost.
    """
    holding, daily = costs.holding_rate / 365, baskets.daily_value
    economic = economic_order_value(baskets.order_cost, daily, costs.holding_rate)
    economic = np.minimum(economic, np.minimum(baskets.usable_value, baskets.room_value))
    lot = np.maximum(np.maximum(baskets.minimum, baskets.cycle_value), economic).clip(lower=1e-6)
    usable = np.minimum(lot, np.maximum(baskets.usable_value, baskets.cycle_value)).clip(lower=1e-6)
    extra_days = ((usable - baskets.cycle_value) / daily).where(daily > 0, 0)
    unreachable = baskets.minimum > baskets.room_value
    return (lot + baskets.order_cost) / usable - 1 + holding * extra_days / 2 + unreachable


def _summed(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.groupby(SWITCH, as_index=False).agg(_HOW)
