"""The shop as it would have run under one rule."""

from datetime import date

import numpy as np
import pandas as pd

from nightfill.arrays import Floats
from nightfill.ordering.terms import KEY
from nightfill.simulation.deliveries import LINE
from nightfill.simulation.scene import Scene
from nightfill.simulation.shelves import Shelves


class Branch:
    """One rule's stock and orders, and what has come of them since the warm-up."""

    def __init__(self, scene: Scene, opening: Floats, warm_up_days: int) -> None:
        """Open with some stock, and with the shop's own orders that are under way."""
        series, real = scene.series, scene.purchases
        limits = series[["shelf_life_days", "last_day"]].to_numpy(float).T
        self.shelves = Shelves(opening, *limits)
        self.opening, self.warm_up_days = opening, warm_up_days
        self.lines = real[LINE][:0]
        self.units = {name: np.zeros(len(series)) for name in ("held", "sold", "lost", "wasted")}
        """Per series. A unit counts as `held` once for each close of a day that it stays."""
        self.stock_value = np.zeros(scene.days)
        """At the close of each day, the warm-up's included."""
        self.place(real[(real.ordered < 0) & (real.arrives >= 0)])

    def place(self, lines: pd.DataFrame) -> None:
        """Add lines, as `deliveries` describes them."""
        self.lines = pd.concat([self.lines, lines[LINE]], ignore_index=True)
        self.shelves.expect(
            lines.row.to_numpy(int), lines.arrives.to_numpy(int), lines.delivered.to_numpy(float)
        )

    def position(self) -> Floats:
        """Return the units on hand and on order. Nobody knows yet which lines will come short."""
        coming = self.lines[self.lines.arrives >= self.shelves.day]
        on_hand = self.shelves.on_hand
        return on_hand + np.bincount(coming.row, coming.quantity, len(on_hand))

    def trade_until(self, scene: Scene, end: int) -> None:
        """Live through the days before `end`."""
        unit_cost = scene.series.unit_cost.to_numpy()
        for day in range(self.shelves.day, end):
            demand = self._old_stock_first(scene.series.heir, scene.demand[:, day])
            trade = self.shelves.trade(demand)
            self.stock_value[day] = self.shelves.on_hand @ unit_cost
            if day >= self.warm_up_days:
                self.units["held"] += self.shelves.on_hand
                self.units["sold"] += trade.sold
                self.units["lost"] += demand - trade.sold
                self.units["wasted"] += trade.wasted

    def stock_table(self, scene: Scene) -> pd.DataFrame:
        """Return the eve's count, in the columns of the `stock` table."""
        eve = np.datetime64(scene.date(self.shelves.day - 1), "s")
        return scene.series[KEY].assign(date=eve, on_hand=self.shelves.on_hand, reserved=np.nan)

    def purchase_table(self, scene: Scene, *, with_closed: bool) -> pd.DataFrame:
        """Return the rule's own lines as an ERP would list them this morning."""
        today = self.shelves.day
        lines = self.lines[
            (self.lines.ordered >= 0) & (with_closed | (self.lines.arrives >= today))
        ]
        closed = lines.arrives < today
        keys = scene.series[KEY].iloc[lines.row].set_axis(lines.index)
        return keys.assign(
            order_id=lines.ordered.astype(str),
            supplier=lines.supplier,
            ordered_on=_dates(scene.first, lines.ordered),
            quantity=lines.quantity,
            expected_on=_dates(scene.first, lines.expected),
            received=lines.delivered.where(closed),
            received_on=_dates(scene.first, lines.arrives).where(closed),
            status=np.where(closed, "closed", "open"),
            reference="",
            unit_size=np.nan,
        )

    def _old_stock_first(self, heir: pd.Series, demand: Floats) -> Floats:
        """Let a successor's customers take what is left of the product that it replaces."""
        pairs = heir[(heir >= 0) & (self.shelves.on_hand > demand)].drop_duplicates()
        old, new = pairs.index.to_numpy(), pairs.to_numpy()
        moved = np.minimum(self.shelves.on_hand[old] - demand[old], demand[new])
        demand = demand.copy()
        demand[old] += moved
        demand[new] -= moved
        return demand


def _dates(first: date, days: pd.Series) -> pd.Series:
    return pd.Series(np.datetime64(first, "s") + days.to_numpy(int).astype("m8[D]"), days.index)
