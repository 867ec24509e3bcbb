"""The customers' orders that cannot be met in time, and the earliest date for each.

Lines are served in the order of their due dates. Other demand is left aside, as a shop can hold
stock back for an order.
"""

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats
from nightfill.ordering.explain.exception_rules import NONE, exceptions_where, unit_margin
from nightfill.ordering.policy.constraints import Rule
from nightfill.ordering.proposal import Proposal
from nightfill.ordering.terms import dates

IN_STOCK = -1.0  # The day on which goods that are here have come.


def of_sales_orders(proposal: Proposal, rows: pd.DataFrame) -> pd.DataFrame:
    """Return an exception for each late line. `rows` are the proposal's `SERIES_DECISIONS`."""
    lines, network = proposal.sales_orders, proposal.network
    if lines.empty:
        return NONE
    shelf = network.sells_from[lines.row]
    claims = pd.DataFrame({"row": shelf, "day": lines.due_day.clip(0), "units": lines.unreserved})
    found = _Promiser(proposal).promise(claims, int(network.depth[shelf].max()))
    is_late = (found.short > 0) & (found.earliest > claims.day) & ~rows.stale.to_numpy()[shelf]
    late, never = lines.join(found)[is_late], np.isinf(found.earliest[is_late])
    number = ("order " + late.order_id).where(late.order_id != "", "the order")
    name = number + (" of " + late.customer).where(late.customer != "", "")
    late = late.assign(
        supplier=rows.supplier.to_numpy()[network.root[late.row]],
        order=name,
        cause=("sales " + name).where(late.order_id != "", ""),
        due_on=dates(network.day, late.due_day),
        earliest_on=dates(network.day, late.earliest.mask(never)),
    )
    money = late.short * unit_margin(network.terms, rows).to_numpy()[shelf[is_late]]
    lacks = "For {order}, {short:exact} of the {outstanding:exact} due on {due_on:%Y-%m-%d} "
    dated = (
        "cannot be here in time. The earliest date is {earliest_on:%Y-%m-%d}. Tell the customer, "
        "or get the goods sooner."
    )
    undated = (
        "cannot be bought: there is no valid offer, the product has ended, or its max_stock "
        "leaves no room for a pack. Find the goods, or tell the customer."
    )
    return pd.concat([
        exceptions_where(late, "late_sales_order", ~never, money, lacks + dated),
        exceptions_where(late, "late_sales_order", never, money, lacks + undated),
    ])  # fmt: skip


class _Promiser:
    """Available to promise: when stock, open orders, tonight's and later ones can meet claims."""

    def __init__(self, proposal: Proposal) -> None:
        series, lines, coming = proposal.series, proposal.lines, proposal.deliveries
        self._network, dated = proposal.network, proposal.supply.dated
        self._dated = dated and dated.kept_for(proposal.supply.bookings)
        leaving = series.sent + series.moved_out + series.left_to_successor
        self._stock = (series.own_stock - leaving).to_numpy()
        own = coming.outstanding * (1 - coming.superseded_share)
        parts = [
            (coming.row, coming.due_day, own),
            *((new.row, new.lead_time_days, new.quantity) for new in (lines, proposal.moves)),
        ]
        arrivals = pd.DataFrame(np.hstack(parts).T, columns=["row", "day", "units"], dtype=float)
        arrivals = arrivals[arrivals.units > 0].astype({"row": int}).sort_values("day")
        self._arrivals = arrivals.assign(total=arrivals.groupby("row").units.cumsum().round(6))

        line = lines[~lines.gap].set_index("row")
        following = line.cover_days.where(line.order_in_days == 0, line.lead_time_days)
        can_order = (following < line.ends_in_days) & ~Rule.MAX_STOCK.moved(line)
        self._next_day: Floats = (
            following[can_order].reindex(series.index).fillna(np.inf).to_numpy()
        )
        self._cover_days: Floats = line.cover_days.reindex(series.index).fillna(0).to_numpy()

    def promise(self, claims: pd.DataFrame, depth: int) -> pd.DataFrame:
        """Return the units of each claim that are `short` on its `day`, and its `earliest` day.

        What a location at `depth` lacks is a claim on its source, beside the source's own.
        """
        network, is_here = self._network, self._network.depth[claims.row] == depth
        found = self._from_own_supply(claims[is_here])
        row = claims.row[is_here].to_numpy()
        further = pd.Series(self._next_day[row], found.index)
        others = found[:0]
        if depth:
            first = claims.index.max() + 1 if len(claims) else 0
            day = (claims.day[is_here] - network.lead_days[row]).to_numpy().clip(0)
            passed = {"row": network.source[row], "day": day, "units": found.short.to_numpy()}
            passed_up = pd.DataFrame(passed, first + np.arange(len(row)))
            others = self.promise(pd.concat([claims[~is_here], passed_up]), depth - 1)
            at_source = others.earliest[passed_up.index].to_numpy()
            reached = network.among(row).reach(np.nan_to_num(at_source, posinf=0).astype(int))
            further = np.maximum(further, np.where(np.isinf(at_source), np.inf, reached))
            others = others.drop(passed_up.index)
        # What is on order within the cover is not ordered again.
        is_bought = found.earliest < self._cover_days[row]
        earliest = found.earliest.where(is_bought, np.minimum(found.earliest, further))
        return pd.concat([found.assign(earliest=earliest), others]).reindex(claims.index)

    def _from_own_supply(self, claims: pd.DataFrame) -> pd.DataFrame:
        rows = claims.astype({"day": float}).sort_values("day", kind="stable")
        row, day = rows.row.to_numpy(int), rows.day.to_numpy(int)
        lacking = rows.groupby("row").units.cumsum() - self._stock[row]
        if self._dated:
            lacking += self._dated.take(row).unsold_within(day + 1)
        rows = rows.assign(total=lacking.round(6).astype(float)).reset_index(names="claim")
        keys, arrivals = ["claim", "row"], self._arrivals
        come = pd.merge_asof(rows[[*keys, "day"]], arrivals, on="day", by="row").total.fillna(0)
        wanted, ranked = rows[[*keys, "total"]].sort_values("total"), arrivals.sort_values("total")
        ready = pd.merge_asof(wanted, ranked, on="total", by="row", direction="forward")
        earliest = ready.day.fillna(np.inf).mask(ready.total <= 0, IN_STOCK).set_axis(ready.claim)
        short = (rows.total - come).clip(0, rows.units).set_axis(rows.claim)
        return pd.DataFrame({"short": short, "earliest": earliest}).reindex(claims.index)
