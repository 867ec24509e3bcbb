"""Stock whose count gives its expiry dates. It sells first-expiring first."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from nightfill.core.arrays import ByRow, Floats, Ints
from nightfill.models.demand import Demand
from nightfill.ordering.inventory.bookings import Bookings

NO_EXPIRY = 10**6


@dataclass(frozen=True)
class DatedStock(ByRow):
    """Each series' lots that can still be sold: series by lot, the first to expire first."""

    expiry_days: Ints
    """The first day on which it cannot be sold. Padded with `NO_EXPIRY`."""
    units: Floats
    through: Floats
    """The units that must have sold by then for none of it to be left."""
    unsold: Floats
    """The units of it and of earlier lots that expire, if demand is at its mean."""

    def through_by(self, day: Ints) -> Floats:
        """Return the units that are sold or have expired by the morning of `day`."""
        expired = self.expiry_days <= day[:, None]
        return np.asarray(self.through.max(axis=1, where=expired, initial=0))

    def unsold_within(self, days: Ints) -> Floats:
        """Return the units that are expected to expire before the last of the first `days`."""
        expired = self.expiry_days < days[:, None]
        return np.asarray(self.unsold.max(axis=1, where=expired, initial=0))

    def facing(self, demand: Demand, booked: Bookings | None, downstream: Floats) -> "DatedStock":
        """Return the lots under a demand, which the `downstream` stock of stores meets first."""
        forecast = demand.total_mean(self.expiry_days.T).T
        forecast = np.where(demand.whole_units[:, None], np.rint(forecast), forecast)
        return self._asked_for(forecast + self._due(booked), downstream[:, None])

    def kept_for(self, booked: Bookings | None) -> "DatedStock":
        """Return the lots as they fare if only customers' orders take from them."""
        return self._asked_for(self._due(booked), 0.0)

    def _due(self, booked: Bookings | None) -> Floats:
        return booked.due_within(self.expiry_days.T).T if booked else np.zeros(self.units.shape)

    def _asked_for(self, asked: Floats, downstream: Floats | float) -> "DatedStock":
        own = self.units.cumsum(axis=1)
        through = own + np.minimum(downstream, asked) * (own > 0)
        unsold = np.maximum.accumulate((through - asked).clip(0), axis=1)
        return replace(self, through=through, unsold=unsold.round(6))


def without_expired(stock: pd.DataFrame, lots: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the stock with its `expired` units, and the `COUNTED_LOTS` that are left today.

    The sales since the count came from the first lots to expire. What is reserved of an expired
    lot serves nobody, and so counts as expired.
    """
    lots = lots.sort_values(["row", "last_day"])
    row, count = lots.row.to_numpy(int), len(stock)
    was_on_sale = lots.last_day > stock.count_day.to_numpy()[row]
    after_sales = (lots.units * was_on_sale).groupby(row).cumsum()
    after_sales -= stock.sold_since_count.to_numpy()[row]
    lots = lots.assign(units=after_sales.clip(0, lots.units).where(was_on_sale, lots.units))
    gone = lots[lots.last_day < 0]
    units, reserved = (np.bincount(gone.row, gone[name], count) for name in ("units", "reserved"))
    expired = np.minimum(units + reserved, stock.on_hand.clip(lower=0)).round(9)
    stock = stock.assign(expired=expired, reserved=(stock.reserved - reserved).round(9))
    return stock, lots[lots.last_day >= 0]


def dated_stock(lots: pd.DataFrame, committed: Floats, stock: Floats) -> DatedStock | None:
    """Return the lots within each series' net `stock`. The first ones are `committed`."""
    if (lots := lots[lots.units > 0]).empty:
        return None
    lots = lots.groupby(["row", "last_day"], as_index=False).units.sum()
    cell = lots.row.to_numpy(int), lots.groupby("row").cumcount().to_numpy()
    shape = len(stock), cell[1].max() + 1
    days, units = np.full(shape, NO_EXPIRY), np.zeros(shape)
    days[cell], units[cell] = (lots.last_day + 1).clip(upper=NO_EXPIRY), lots.units
    through = (units.cumsum(axis=1) - committed[:, None]).clip(0, stock.clip(0)[:, None]).round(9)
    return DatedStock(days, np.diff(through, prepend=0), through, np.zeros(shape))
