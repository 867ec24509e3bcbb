"""What a superseded product passes to its successor: supply that it will not sell itself."""

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats
from nightfill.models.demand import Demand
from nightfill.ordering.inventory.position import NEVER
from nightfill.ordering.inventory.supersession import Supersession
from nightfill.ordering.network.topology import Network


def superseded_stock(
    network: Network,
    supersession: Supersession,
    demand: Demand,
    stock: Floats,
    coming: pd.DataFrame,
) -> tuple[Floats, Floats, pd.DataFrame]:
    """Return the stock that each series inherits and passes on, and the new `DELIVERIES`.

    The oldest product of a chain goes first. Each keeps the supply that arrives earliest.
    """
    successors, (inherited, left) = supersession.successors, np.zeros((2, len(stock)))
    coming = coming.reset_index(drop=True)
    for generation in np.unique(supersession.generation[successors >= 0]):
        gives = (successors >= 0) & (supersession.generation == generation)
        lines = coming[gives[coming.row]]
        lines = lines.sort_values(["due_day", "order_id", "supplier", "expected"])
        in_time = lines.expected * (lines.due_day < supersession.ends[lines.row])
        held = stock + inherited
        needed = _needed(network, supersession, demand, held, lines.assign(expected=in_time))
        lacking = np.where(supersession.complete, -held.clip(0), needed - held)
        left[gives] = (-lacking[gives]).clip(0).round(9)
        inherited += np.bincount(successors[gives], left[gives], len(stock))

        before = in_time.groupby(lines.row).cumsum() - in_time
        share = 1 - (lacking[lines.row] - before).clip(0, in_time) / lines.expected
        coming.loc[lines.index, "superseded_share"] = share
        units = lines[["outstanding", "expected"]].mul(share, axis=0)
        passed = lines.assign(row=successors[lines.row], **units)
        coming = pd.concat([coming, passed[share > 0]], ignore_index=True)
    return inherited, left, coming


def _needed(
    network: Network, supersession: Supersession, demand: Demand, held: Floats, lines: pd.DataFrame
) -> Floats:
    """Return what each series will sell in its active window, or send to locations that lack it."""
    needed = demand.total_mean(supersession.ends.clip(0, NEVER).astype(int))
    has = held + np.bincount(lines.row, lines.expected, len(held))
    for rows in (np.flatnonzero(~network.holds_stock), *reversed(network.tiers())):
        needed = needed + network.add_up(rows, (needed - has)[rows].clip(0))
    return needed
