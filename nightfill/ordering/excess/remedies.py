"""What can be done with excess stock: move it to where it sells, or mark it down."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightfill.core.arrays import ByRow, Floats
from nightfill.features.patterns.lift import price_effect
from nightfill.history.windows import ratio
from nightfill.models.demand import LEVEL_WEIGHTS
from nightfill.ordering.excess.need import Need
from nightfill.ordering.inventory.position import NEVER
from nightfill.ordering.network.topology import Network
from nightfill.ordering.proposal import Proposal
from nightfill.ordering.sourcing.offers import whole_packs

MARKDOWNS = np.arange(5, 75, 5) / 100
SELLS_THERE = 0.25
"""A location takes only what it would sell with its demand at this quantile."""


@dataclass(frozen=True)
class PriceEvidence(ByRow):
    """What each series' history says of its price. Prices include tax."""

    regular: Floats
    current: Floats
    """The regular price, or the one that it has been marked down to."""
    lowest: Floats
    """That its history has."""
    elasticity: Floats
    support: Floats

    def lifts(self) -> Floats:
        """Return series by `MARKDOWNS`: the factor on demand, or NaN below the prices seen."""
        prices = self.current[:, None] * (1 - np.r_[0, MARKDOWNS])
        log_price = np.log(ratio(prices, self.regular[:, None]).clip(1e-9))
        effect = price_effect(log_price, self.elasticity[:, None], self.support[:, None])
        is_seen = prices[:, 1:] >= self.lowest[:, None] - 0.005
        return np.where(is_seen, np.exp(effect[:, 1:] - effect[:, :1]), np.nan)


def markdowns(
    rows: pd.DataFrame, need: Need, network: Network, evidence: PriceEvidence
) -> pd.DataFrame:
    """Return the best markdown until the horizon for each row of excess stock.

    gain = takings at the lower price - takings at today's - further units sold * their worth

    A unit that stays is worth its cost less its life cost, and its margin too if it may yet sell
    and cannot be bought again. The markdown also gives money away on all that would sell anyway.
    """
    weight = need.planned[:, -1:] * ~network.supplies[:, None]
    pooled = ratio(network.with_stores(np.where(weight > 0, weight * evidence.lifts(), 0)),
                   network.with_stores(weight))  # fmt: skip
    at = rows.row.to_numpy(int)
    lifts = np.where(network.supplies[at, None], pooled[at], evidence.lifts()[at])
    need, days = need.take(at), rows.horizon_days.to_numpy(int)
    asked = need.forecast(days)
    asked = np.where(need.demand.whole_units[:, None], np.rint(asked), asked).clip(0)
    on_sale = (rows.ahead + rows.quantity - need.booked(days)).to_numpy()[:, None]
    before = np.minimum(asked, on_sale) @ LEVEL_WEIGHTS
    worth = rows.unit_cost - rows.cost_of_leaving / rows.quantity + rows.holding * days / 2
    worth += rows.margin * rows.chance * ~rows.restocked
    gains = np.zeros(lifts.shape)
    for step, cut in enumerate(MARKDOWNS):
        after = np.minimum(asked * lifts[:, step, None], on_sale) @ LEVEL_WEIGHTS
        beyond = (after - before - rows.quantity).clip(lower=0)
        takings = rows.net_price * ((1 - cut) * after - before)
        gains[:, step] = takings - (after - before - beyond) * worth - beyond * rows.unit_cost
    gains = np.nan_to_num(gains).round(6)
    best = MARKDOWNS[gains.argmax(axis=1)]
    price = np.where(network.supplies[at], np.nan, evidence.current[at] * (1 - best)).round(2)
    return rows.assign(action="mark_down", gain=gains.max(axis=1), markdown=best, price=price)


def moves(rows: pd.DataFrame, series: pd.DataFrame, need: Need, proposal: Proposal) -> pd.DataFrame:
    """Return the rows of excess stock that another location would sell, each with one such.

    gain = units * (life cost here - holding there until it sells - move cost)

    The costliest excess of a product goes to the location with most room, and no room is given
    twice. A store whose source has too much itself takes none: it would only draw less from there.
    """
    network = proposal.network
    is_glutted = np.isin(series.row, rows.row)
    for depth in range(1, network.depth.max(initial=0) + 1):
        is_glutted |= (network.depth == depth) & is_glutted[network.source]
    takes = series.judged & ~series.supplies & ~is_glutted & (series.max_stock != 0)
    has = series.stock + series.incoming + proposal.supply.on_order(np.full(len(series), NEVER))
    takers = series.assign(has=has)[takes & series.sku.isin(rows.sku)]

    def room(takers: pd.DataFrame, days: pd.Series) -> Floats:
        own, until = need.take(takers.row.to_numpy(int)), days.to_numpy(int)
        sells = own.sells(until, SELLS_THERE) + own.booked(until)
        return np.asarray((np.fmin(sells, takers.max_stock) - takers.has).clip(lower=0), float)

    takers["room"] = room(takers, takers.horizon_days)
    takers = takers[takers.room > 0].sort_values(["room", "location"], ascending=[False, True])
    takers["end"] = takers.groupby("sku").room.cumsum()
    givers = rows.sort_values(["cost_of_leaving", "location"], ascending=[False, True])
    givers = givers.assign(start=givers.groupby("sku").quantity.cumsum() - givers.quantity)
    givers = givers.sort_values("start")
    found = pd.merge_asof(
        givers[["sku", "start"]], takers[["sku", "end", "row"]].sort_values("end"), by="sku",
        left_on="start", right_on="end", direction="forward", allow_exact_matches=False,
    ).set_axis(givers.index).dropna()  # fmt: skip
    givers, takers = givers.loc[found.index], takers.loc[found.row.astype(int)]
    days = np.minimum(givers.horizon_days, takers.horizon_days.to_numpy())
    # The way takes some of an expiring lot's days.
    units = room(takers, days - network.lead_days[takers.row] * (givers.kind == "expiring"))
    units = np.min([units, givers.quantity, found.end - found.start], axis=0)
    units = whole_packs(units, network.inner_pack[givers.row])
    saved = givers.cost_of_leaving / givers.quantity - givers.holding * days / 2
    return givers.assign(
        action="move",
        gain=units * (saved - (network.terms.costs.move_cost or 0)),
        moved=units,
        move_to=takers.location.array,
    )
