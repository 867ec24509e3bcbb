"""Customers' purchases, and the features of each customer and product on a given morning."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats, Ints

PAIR = ["customer", "sku"]
WINDOWS_DAYS = (7, 21, 56, 182)  # This and the half-lives span weekly to seasonal buyers.
HALF_LIVES_ORDERS = (1, 3, 10)
HALF_LIVES_DAYS = (30, 120)
PRIOR_CHANCES = 20
"""A product's own rates count for half once they rest on so many chances."""


@dataclass(frozen=True)
class CustomerMorning:
    """Some customers on one morning."""

    pairs: pd.DataFrame
    """`customer`, `sku`, features, and `again`: 1 or 0, and NaN while no next order is known."""
    tallies: pd.DataFrame
    """Counts by sku, which add up over groups of customers."""


def net_purchases(lines: pd.DataFrame) -> pd.DataFrame:
    """Return `customer`, `sku`, `day` (since 1970) and `units`, net of cancellations.

    Lines have no time of day, so a customer's orders of one day are one order. Repeated lines add
    up, and a blank quantity is 1. A negative line is taken from the customer's latest purchase of
    the product, and a purchase with nothing left never happened.
    """
    day = lines.date.to_numpy("datetime64[D]").astype(np.int32)
    daily = (
        lines[PAIR]
        .assign(day=day, units=lines.quantity.fillna(1))
        .groupby([*PAIR, "day"], observed=True, as_index=False)
        .sum()
    )
    # Float noise must not leave a remainder of a cancelled purchase.
    is_purchase = daily.units.round(6) > 0
    is_new_pair = daily.groupby(PAIR, observed=True).ngroup().diff() != 0
    left = daily.units.groupby((is_purchase | is_new_pair).cumsum()).transform("sum").round(6)
    return daily.assign(units=left)[is_purchase & (left > 0)]


def number_orders(purchases: pd.DataFrame) -> pd.DataFrame:
    """Sort whole customers' purchases, and add each order's `ordinal` (from 1) and `size`."""
    rows = purchases.sort_values([*PAIR, "day"], ignore_index=True)
    ordinal = rows.groupby("customer", observed=True).day.rank("dense").astype(np.int32)
    size = rows.groupby(["customer", "day"], observed=True).day.transform("size")
    return rows.assign(ordinal=ordinal, size=size)


def morning_of(purchases: pd.DataFrame, today: int) -> CustomerMorning:
    """Describe the numbered purchases before `today`. Later ones only give the label."""
    customer, sku = (purchases[name].cat.codes.to_numpy() for name in PAIR)
    is_first = (np.diff(customer, prepend=-1) != 0) | (np.diff(sku, prepend=-1) != 0)
    is_past = purchases.day.to_numpy() < today
    past = _Past(purchases[is_past], is_first[is_past], today)
    # A pair's rows are in order, so its next purchase follows its last one before today.
    following = np.flatnonzero(is_past)[past.last] + 1
    next_ordinal = np.append(np.where(is_first, 0, purchases.ordinal), 0)[following]
    has_next = np.bincount(customer, ~is_past)[past.customer[past.last]] > 0
    again = np.where(has_next, next_ordinal == past.orders[past.last] + 1, np.nan)
    features = {**past.of_pairs(), **past.of_customers(), "again": again}
    keys = past.rows[PAIR].iloc[past.last].reset_index(drop=True)
    return CustomerMorning(keys.join(pd.DataFrame(features, dtype=np.float32)), past.tallies())


class _Past:
    """The purchases before a morning. The arrays have one entry a purchase."""

    def __init__(self, rows: pd.DataFrame, is_first: np.ndarray, today: int) -> None:
        self.rows, self.is_first = rows, is_first
        self.first = np.flatnonzero(is_first)
        self.last = np.append(self.first, len(rows))[1:] - 1
        self.pair = np.cumsum(is_first) - 1
        self.customer = rows.customer.cat.codes.to_numpy()
        self.ordinal, self.size = rows.ordinal.to_numpy(), rows["size"].to_numpy()
        self.age = today - rows.day.to_numpy()
        self.orders = rows.ordinal.groupby(self.customer).transform("max").to_numpy()
        self.chances = np.where(is_first, self.orders - self.ordinal, 0)
        self.is_run = ~is_first & (np.diff(self.ordinal, prepend=0) == 1)
        weekday = rows.day.to_numpy() % 7
        self.weekday_share = (
            pd.Series(1 / self.size).groupby([self.customer, weekday]).transform("sum").to_numpy()
            / self.orders
        )

    def of_pairs(self) -> dict[str, Floats]:
        """How often, how lately and how regularly the customer bought the product."""
        first, last, age = self.first, self.last, self.age
        times, units = last - first + 1, self.rows.units.to_numpy()
        orders_ago = self.orders - self.ordinal
        gap_days = _ratio(age[first] - age[last], times - 1)
        run_start = np.maximum.accumulate(np.where(self.is_run, 0, np.arange(len(age))))
        weights = {f"{half}_orders": 0.5 ** (orders_ago / half) for half in HALF_LIVES_ORDERS}
        weights |= {f"{half}_days": 0.5 ** (age / half) for half in HALF_LIVES_DAYS}
        return {
            "times": times,
            "share_of_orders": times / self.orders[last],
            "reorder_rate": _ratio(times - 1, self.chances[first]),
            "orders_since_last": orders_ago[last],
            "orders_since_first": orders_ago[first],
            "days_since_last": age[last],
            "days_since_first": age[first],
            "gap_days": gap_days,
            "last_gap_days": np.where(times > 1, age[last - 1] - age[last], np.nan),
            "gaps_since_last": age[last] / gap_days,
            "streak": np.where(orders_ago[last] == 0, last - run_start[last] + 1, 0),
            "last_units": units[last],
            "last_to_usual_units": units[last] * times / self._by_pair(units),
            "units_to_customers": self._by_pair(np.log(units)) / times - self._mean(np.log(units)),
            "last_basket_size": self.size[last],
            "share_of_baskets": self._by_pair(1 / self.size) / self.orders[last],
            "weekday_fit": self._by_pair(self.weekday_share) / times,
            **{
                f"share_fading_{name}": _ratio(self._by_pair(w), self._by_customer(w / self.size))
                for name, w in weights.items()
            },
        }

    def of_customers(self) -> dict[str, Floats]:
        """How often, how much and how faithfully the customer orders."""
        orders, is_latest = self.orders[self.last], self.ordinal == self.orders
        latest_size = self._by_customer(is_latest)
        idle_days = self._by_customer(self.age * is_latest) / latest_size
        is_oldest = self.ordinal == 1
        tenure_days = self._by_customer(self.age * is_oldest) / self._by_customer(is_oldest)
        repeats = self._by_customer(~self.is_first)
        return {
            "customer_orders": orders,
            "customer_products": self._by_customer(self.is_first),
            "customer_basket_size": self._by_customer(np.ones(len(self.age))) / orders,
            "customer_latest_size": latest_size,
            "customer_idle_days": idle_days,
            "customer_tenure_days": tenure_days,
            "customer_gap_days": _ratio(tenure_days - idle_days, orders - 1),
            "customer_repeat_share": _ratio(repeats, self._by_customer(self.ordinal > 1)),
            "customer_reorder_rate": _ratio(repeats, self._by_customer(self.chances)),
            "customer_run_rate": _ratio(
                self._by_customer(self.is_run), self._by_customer(~is_latest)
            ),
        }

    def tallies(self) -> pd.DataFrame:
        """Count each product's buyers, repeats and recent purchases."""
        counts = {
            "buyers": self.is_first,
            "repeats": ~self.is_first,
            "returned": self.chances > 0,
            "repeaters": ~self.is_first & np.roll(self.is_first, 1),
            "runs": self.is_run,
            "run_chances": self.ordinal < self.orders,
            "age_days": self.age,
            **{f"in_{days}_days": self.age <= days for days in WINDOWS_DAYS},
        }
        sku = self.rows.sku.cat
        sums = {name: np.bincount(sku.codes, n, len(sku.categories)) for name, n in counts.items()}
        return pd.DataFrame(sums, sku.categories)

    def _by_pair(self, values: np.ndarray) -> Floats:
        return np.bincount(self.pair, values).astype(float)

    def _by_customer(self, values: np.ndarray) -> Floats:
        """Sum over each customer's purchases, and repeat the sum for each of their pairs."""
        return np.asarray(np.bincount(self.customer, values)[self.customer[self.last]], float)

    def _mean(self, values: Floats) -> Floats:
        return self._by_customer(values) / self._by_customer(np.ones(len(values)))


def of_products(tallies: pd.DataFrame) -> pd.DataFrame:
    """Return each sku's features, from the tallies of all customers."""
    bought = tallies.buyers + tallies.repeats

    def rate(hits: pd.Series, chances: pd.Series) -> pd.Series:
        usual = hits.sum() / max(chances.sum(), 1)
        return (hits + PRIOR_CHANCES * usual) / (chances + PRIOR_CHANCES)

    def share(counts: pd.Series) -> pd.Series:
        return (counts + 0.5) / (counts.sum() + 1)

    recent = {days: share(tallies[f"in_{days}_days"]) for days in WINDOWS_DAYS}
    features = {
        "share": share(bought),
        "repeater_share": rate(tallies.repeaters, tallies.returned),
        "run_rate": rate(tallies.runs, tallies.run_chances),
        "times_a_buyer": rate(bought, tallies.buyers),
        "mean_age_days": tallies.age_days / bought,
        **{f"share_{days}_days": shares for days, shares in recent.items()},
        **{f"trend_{days}_days": shares / share(bought) for days, shares in recent.items()},
        "momentum": recent[WINDOWS_DAYS[1]] / recent[WINDOWS_DAYS[2]],
    }
    return pd.DataFrame(features, dtype=np.float32).add_prefix("product_")


def matrix(pairs: pd.DataFrame, products: pd.DataFrame) -> pd.DataFrame:
    """Return the model's columns: the pairs' own features, and their products'."""
    rows = pairs.drop(columns=[*PAIR, "again"])
    return rows.join(products.loc[pairs.sku].set_axis(rows.index))


def _ratio(top: Floats | Ints, bottom: Floats | Ints) -> Floats:
    return top / np.where(bottom > 0, bottom, np.nan)
