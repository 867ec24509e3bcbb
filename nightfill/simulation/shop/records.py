"""The demo shop's dated tables: what its tills, stock system and web shop would have recorded."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats, Ints
from nightfill.simulation.shop.buyer import Past
from nightfill.simulation.shop.catalogue import WAREHOUSE
from nightfill.simulation.shop.market import FESTIVAL_REGION, REGIONS, DemoCalendar, WeeklyOffers

WEATHER_FORECAST_DAYS = 10
KEPT_DAYS = {"stock": 182, "purchase_orders": 365, "traffic": 365, "baskets": 91, "transfers": 91}
"""Shops rarely keep these for as long as their sales."""


@dataclass(frozen=True)
class Records:
    """Turns the simulated arrays into input tables. Days count from the history's first."""

    products: pd.DataFrame
    locations: pd.DataFrame
    calendar: DemoCalendar
    weeks: WeeklyOffers
    past: Past

    @property
    def today(self) -> int:
        """The run date: the first day that has not happened."""
        return len(self.past.sold)

    def keys(self, series: Ints, **columns: Any) -> pd.DataFrame:
        """Return a table with the sku and location of each of `series`, and more columns."""
        product, location = np.divmod(series, len(self.locations))
        names = pd.Categorical.from_codes(location, self.locations.location)
        return pd.DataFrame({"sku": self._skus(product), "location": names, **columns}, copy=False)

    def sales(self) -> pd.DataFrame:
        """Return a row for each day on which a series sold."""
        day, series = np.nonzero(self.past.sold)
        price = self.weeks.price[series // len(self.locations), self.calendar.week[day]]
        sold = self.past.sold[day, series]
        return self.keys(series, date=self.calendar.dates[day], quantity=sold, price=price)

    def stock(self) -> pd.DataFrame:
        """Return a count for every Sunday, and for every day of the last week."""
        days = self._kept_days("stock")
        days = days[(self.calendar.dates[days].day_of_week == 6) | (days >= self.today - 7)]
        count, series = np.nonzero(self.past.closing[days])
        on_hand = self.past.closing[days[count], series]
        return self.keys(series, date=self.calendar.dates[days[count]], on_hand=on_hand)

    def availability(self, demand: Ints) -> pd.DataFrame:
        """Return the days on which a shelf ran empty, and how much of the day had passed."""
        day, series = np.nonzero(self.past.sold < demand)
        share = (self.past.sold[day, series] / demand[day, series]).round(2)
        return self.keys(series, date=self.calendar.dates[day], in_stock=share)

    def purchase_orders(self) -> pd.DataFrame:
        """Return the buyer's lines: closed once received, in full or short, and otherwise open."""
        lines = self.past.lines[self.past.lines.ordered >= self._kept_days("purchase_orders")[0]]
        product, location = np.divmod(lines.series.to_numpy(), len(self.locations))
        supplier = pd.Categorical(self.products.supplier).take(product)
        order = lines.groupby([lines.ordered, supplier.codes, location]).ngroup().to_numpy()
        arrived = (lines.arrives < self.today).to_numpy()
        dates = self.calendar.dates
        return self.keys(
            lines.series.to_numpy(),
            order_id=_serial_numbers("PO-", order),
            supplier=supplier,
            ordered_on=dates[lines.ordered],
            quantity=lines.quantity.to_numpy(),
            # A supplier that has missed its date has given a new one.
            expected_on=dates[
                lines.expected.where(arrived | (lines.expected >= self.today), lines.arrives)
            ],
            received=lines.delivered.to_numpy() * arrived,
            received_on=dates[lines.arrives].where(arrived),
            status=pd.Categorical.from_codes(arrived.astype(int), ["open", "closed"]),
        )

    def transfers(self) -> pd.DataFrame:
        """Return what the warehouse has sent. The last days' lines are still on the road."""
        lines = self.past.transfers[self.past.transfers.shipped >= self._kept_days("transfers")[0]]
        lorry = lines.groupby([lines.shipped, lines.series % len(self.locations)]).ngroup()
        arrived, dates = (lines.arrives < self.today).to_numpy(), self.calendar.dates
        return self.keys(
            lines.series.to_numpy(),
            transfer_id=_serial_numbers("TR-", lorry.to_numpy()),
            source=WAREHOUSE,
            shipped_on=dates[lines.shipped],
            quantity=lines.quantity.to_numpy(),
            expected_on=dates[lines.arrives],
            received=lines.quantity.to_numpy() * arrived,
            received_on=dates[lines.arrives].where(arrived),
            status=pd.Categorical.from_codes(arrived.astype(int), ["open", "closed"]),
        )

    def prices(self) -> pd.DataFrame:
        """Return each change of price, past and planned."""
        return self._changes(self.weeks.price, self.calendar.week[-1])

    def competitor_prices(self) -> pd.DataFrame:
        """Return each change of the competitor's prices so far."""
        changes = self._changes(self.weeks.competitor_price, self.calendar.week[self.today - 1])
        return changes.assign(competitor="Fairprice Superstores")

    def promotions(self) -> pd.DataFrame:
        """Return the week-long promotions, past and planned."""
        product, week = np.nonzero(self.weeks.discount[:, : self.calendar.week[-1]])
        discount = self.weeks.discount[product, week]
        return pd.DataFrame(
            {
                "sku": self._skus(product),
                "starts_on": self._mondays(week),
                "ends_on": self._mondays(week) + np.timedelta64(6, "D"),
                "name": np.where(discount < 0.25, "Weekly offer", "Star buy"),
                "discount": discount,
            }
        )

    def events(self) -> pd.DataFrame:
        """Return the days of the food festival. Public holidays come from the shop's country."""
        dates = self.calendar.dates[self.calendar.festival]
        return pd.DataFrame({"date": dates, "name": "Food festival", "region": FESTIVAL_REGION})

    def weather(self) -> pd.DataFrame:
        """Return each region's weather, with a forecast for the next days."""
        calendar = self.calendar
        region, day = np.indices((len(REGIONS), self.today + WEATHER_FORECAST_DAYS)).reshape(2, -1)
        usual_c = 10 + 1.5 * region + 7 * calendar.summer[day]
        return pd.DataFrame(
            {
                "date": calendar.dates[day],
                "region": np.take(REGIONS, region),
                "temperature_c": (usual_c + calendar.warmth_c[region, day]).round(1),
                "precipitation_mm": calendar.rain_mm[region, day].round(1),
            }
        )

    def traffic(self, rng: np.random.Generator) -> pd.DataFrame:
        """Return the web shop's page views, which follow the interest of the week to come."""
        usual_views = 6 * self.products.daily_units.to_numpy()
        first_day, last_day = self.products[["first_day", "last_day"]].to_numpy().T
        days, viewed = self._kept_days("traffic"), []
        for day, week in zip(days, self.calendar.week[days], strict=True):
            interest = np.exp(2 * self.weeks.buzz[:, week + 1] + self.weeks.discount[:, week])
            counts = rng.poisson(usual_views * interest * (first_day <= day) * (day <= last_day))
            product = np.flatnonzero(counts)
            viewed.append(
                np.array([np.full(len(product), day), product, counts[product]], np.int32)
            )
        day_of_row, product, views = np.concatenate(viewed, axis=1)
        return self.keys(
            self._online(product),
            date=self.calendar.dates[day_of_row],
            views=views,
            cart_adds=rng.binomial(views, 0.22).astype(np.int32),
            favourites=rng.binomial(views, 0.03).astype(np.int32),
        )

    def baskets(self, rng: np.random.Generator) -> pd.DataFrame:
        """Return the web shop's sales by customer. Each has a usual weekday and favourites."""
        days = self._kept_days("baskets")
        sold = self.past.sold[days][:, self._online(np.arange(len(self.products)))]
        place, product = np.nonzero(sold)
        units = sold[place, product]
        day, product = days[place].repeat(units), product.repeat(units)
        customers_a_day = 1 + len(day) // (10 * len(days))
        first_fan = rng.integers(0, customers_a_day, len(self.products))
        fan = (first_fan[product] + rng.geometric(0.08, len(day))) % customers_a_day
        lines = pd.DataFrame({"day": day, "fan": fan, "product": product})
        lines = lines.groupby(list(lines)).size().reset_index(name="quantity")
        return self.keys(
            self._online(lines["product"].to_numpy()),
            customer=_serial_numbers("C", (7 * lines.fan + lines.day % 7).to_numpy()),
            order_id=_serial_numbers("W", lines.groupby(["day", "fan"]).ngroup().to_numpy()),
            date=self.calendar.dates[lines.day],
            quantity=lines.quantity,
        )

    def _changes(self, price: Floats, last_week: int) -> pd.DataFrame:
        product, week = np.nonzero(np.diff(price[:, : last_week + 1], prepend=0))
        columns = {"date": self._mondays(week), "price": price[product, week]}
        return pd.DataFrame({"sku": self._skus(product), **columns})

    def _skus(self, product: Ints) -> pd.Categorical:
        return pd.Categorical.from_codes(product, self.products.sku)

    def _online(self, product: Ints) -> Ints:
        return (product + 1) * len(self.locations) - 1

    def _mondays(self, week: Ints) -> pd.DatetimeIndex:
        first = self.calendar.dates[0]
        return pd.DatetimeIndex(
            first.to_datetime64() + (7 * week - first.weekday()).astype("m8[D]")
        )

    def _kept_days(self, table: str) -> Ints:
        return np.arange(max(0, self.today - KEPT_DAYS[table]), self.today)


def _serial_numbers(prefix: str, numbers: Ints) -> pd.Categorical:
    serials = 10_001 + np.arange(numbers.max(initial=-1) + 1)
    return pd.Categorical.from_codes(numbers, np.char.add(prefix, serials.astype(str)))
