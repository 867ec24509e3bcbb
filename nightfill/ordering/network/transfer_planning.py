"""A morning's transfers, tier by tier from the warehouses that buy down to the stores."""

from dataclasses import replace

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats, Ints
from nightfill.ordering import schemas
from nightfill.ordering.inventory.position import NEVER, Supply
from nightfill.ordering.network.allocation import Requests, allocate
from nightfill.ordering.network.echelons import Echelons
from nightfill.ordering.network.marginal_value import MarginalValues
from nightfill.ordering.network.transshipment import suggest_moves
from nightfill.ordering.policy.buying import Orders
from nightfill.ordering.policy.constraints import Rule, decide, gain_of
from nightfill.ordering.policy.due_dates import with_bookings
from nightfill.ordering.policy.safety_stock import value_units
from nightfill.ordering.sourcing.offers import Offers


class TransferPlanner:
    """The transfers that have been decided, and the stock as they leave it."""

    def __init__(self, echelons: Echelons, supply: Supply) -> None:
        """Start from each series' own supply."""
        facts = echelons.facts
        self._echelons, self._network = echelons, echelons.network
        self._supply, self._successors = supply, facts.successor_row.to_numpy()
        self._held = (facts.stale | facts.source_stale).to_numpy()
        self.spare = facts.spare.to_numpy()
        self.figures = facts[schemas.NETWORK_FLOWS].copy()
        self.moves = schemas.empty(schemas.MOVES)

    def send(self, routes: Offers) -> list[Orders]:
        """Decide the transfers, and the moves between stores. Return each tier's transfers."""
        depths = self._network.depth[routes.days("row")]
        return [self._send_tier(depth, routes.take(depths == depth)) for depth in np.unique(depths)]

    def for_buying(self, offers: Offers) -> tuple[Offers, Supply]:
        """Return the offers and the supply by which to buy, once the transfers are decided."""
        offers, supply = self._as_whole(0, offers)
        # A reader finds the goods that leave today at the warehouse, where they were counted.
        self.figures["downstream_stock"] -= self.figures.sent * (self._network.depth == 0)
        return offers, supply

    def _as_whole(self, depth: int, offers: Offers) -> tuple[Offers, Supply]:
        offers, supply, below = self._echelons.as_whole(depth, offers, self._supply)
        in_tier = self._network.depth == depth
        self.figures["downstream_stock"] += below.stock * in_tier
        self.figures["stuck_stock"] += (below.stock - below.usable) * in_tier
        return offers, supply

    def _send_tier(self, depth: int, routes: Offers) -> Orders:
        requests = self._requests(depth, routes)
        free = self._free(requests)
        scarcity = self._echelons.scarcity(depth - 1, self._supply, free)
        lines = allocate(requests, self._successors, free, scarcity)
        if self._network.terms.costs.move_cost is not None:
            lines = self._move(replace(requests, lines=lines))
        self.figures["sent"] += self._ship(lines, requests.source)[1]
        valuation = requests.valuation
        gain = gain_of(valuation, lines.need.to_numpy(), lines[["quantity"]].to_numpy())[:, 0]
        return Orders(lines.assign(gain=gain)[schemas.LINES], valuation.offers)

    def _free(self, requests: Requests) -> Floats:
        """Return the spare stock that can be sent.

        A source keeps what its own customers have booked until its next supply, and the lots that
        would expire on the way.
        """
        supply, arrival = self._supply, np.zeros(len(self.spare), int)
        kept = supply.booked(self._echelons.relief_days(supply))
        if supply.dated:
            np.maximum.at(arrival, requests.source, requests.lines.lead_time_days.to_numpy(int))
            too_old = supply.dated.expiry_days <= arrival[:, None]
            kept = np.maximum(kept, supply.dated.units.sum(axis=1, where=too_old))
        return np.asarray((self.spare - kept).clip(0))

    def _requests(self, depth: int, routes: Offers) -> Requests:
        network, rows = self._network, routes.days("row")
        routes, supply = self._as_whole(depth, routes)
        source, ends = network.source[rows], routes["ends_in_days"]
        # Stock that is bought already is no more likely to be written off in a store, and that of
        # a replaced product goes on selling as its successor.
        ends = np.where(self._successors[rows] >= 0, np.inf, ends)
        in_time = routes["lead_time_days"] < ends
        routes = routes.changed(ends_in_days=np.where(in_time, np.inf, ends))
        demand = self._echelons.pools.total.take(rows)
        routes, supply = with_bookings(routes, supply.take(rows))
        valuation = value_units(routes, demand, supply, network.terms.costs)
        lines = decide(valuation, self._held[rows])

        relief = self._echelons.relief_days(self._supply)[network.source]
        until = np.min([network.reach(relief)[rows], ends, valuation.last_day], axis=0)
        until = np.maximum(until, valuation.unmet.cover_days).astype(int)
        unit_costs = routes["shortage_cost"], self._echelons.holding_cost[rows]
        values = MarginalValues(demand, until, valuation.unmet.until(until), *unit_costs)
        return Requests(valuation, lines, source, relief[rows], values)

    def _move(self, requests: Requests) -> pd.DataFrame:
        """Move stock from the stores above their target, and return the lines that remain."""
        network, lines, source = self._network, requests.lines, requests.source
        rows = lines.row.to_numpy()
        is_store = ~network.supplies[rows] & ~Rule.HELD.moved(lines).to_numpy()
        left = self.spare - network.add_up(rows, lines.quantity.to_numpy())
        lacking = (lines.lacking * (is_store & (left[source] < lines.pack_size))).to_numpy()
        target = np.fmax(lines.forecast + lines.safety_stock.clip(lower=0), lines.min_stock)
        booked = self._supply.booked(np.full(len(network), NEVER))[rows]
        surplus = (self.spare[rows] - booked - target) * (is_store & (lines.wanted == 0))
        still_bought = self._echelons.goes_on[network.root[rows]] & is_store
        moves = suggest_moves(
            requests, lacking, surplus.to_numpy(), still_bought, network.terms.costs
        )
        coming, leaving = self._ship(moves, moves.donor_row.to_numpy())
        self.figures[["moved_in", "moved_out"]] += np.column_stack([coming, leaving])
        self.moves = pd.concat([self.moves, moves], ignore_index=True)
        return lines.assign(quantity=(lines.quantity - (coming[rows] - lacking).clip(0)).round(9))

    def _ship(self, lines: pd.DataFrame, donors: Ints) -> tuple[Floats, Floats]:
        """Put lines on their way, and return what is `coming` to each series and `leaving` it."""
        count, due_days = len(self.spare), np.zeros(len(self.spare), int)
        due_days[lines.row] = lines.lead_time_days
        coming, leaving = (
            np.bincount(rows, lines.quantity, count).astype(float) for rows in (lines.row, donors)
        )
        supply = replace(self._supply, stock=(self._supply.stock - leaving).round(9))
        self._supply = supply.with_delivery(due_days, coming, coming)
        self.spare = (self.spare - leaving).round(9)
        return coming, leaving
