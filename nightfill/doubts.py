"""Doubts about tables that are each valid: what would make a night's orders poor or absent."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, timedelta

import pandas as pd

from nightfill.data.ingest import Ingested
from nightfill.data.ingest.reading import Problems
from nightfill.data.lake import Shard, View
from nightfill.data.reading.header import plain
from nightfill.data.tables import TABLES
from nightfill.history.series import KEY
from nightfill.jobs.order_inputs import read_terms
from nightfill.ordering.terms import Terms, valid_on
from nightfill.settings import Settings
from nightfill.spelling import some

RECENT_DAYS = 91
_SERIES_IN_SHARD = 50_000
_EXAMPLES = 5
_NO_LEAD_TIME = "Neither offers nor suppliers has a lead_time_days for"
_ROWS_THAT_MAKE_SILENCE_ODD = 5
"""A day with no sale has under 1% chance where a usual one has this many."""

Doubts = Iterator[tuple[str, Iterable[str]]]
"""What is doubtful, and the skus, locations or suppliers of which it is true."""


def review(draft: Ingested, settings: Settings, day: date, problems: Problems) -> list[str]:
    """Return the doubts that the night of `day` would have, and note what would stop it."""
    view, eve = draft.view, day - timedelta(1)
    found: dict[str, set[str]] = defaultdict(set)
    found["Nothing will be ordered without"].update(
        name for name in ("stock", "offers") if name in draft.pulls and not view.has(name)
    )
    span, daily_rows = view.span("sales"), []
    last = min(eve, span.last) if span else eve
    count = 1 + view.series_estimate() // _SERIES_IN_SHARD
    for shard in Shard.split(count):
        sales = view.read("sales", shard, first=last - timedelta(RECENT_DAYS - 1), last=last)
        daily_rows.append(sales.groupby(["location", "date"]).size())
        doubts = [*_unknown_names(view, shard, last), *_bundles(view, shard, eve)]
        if view.has("offers"):
            with problems.gathering():
                doubts += _offers(view, shard, read_terms(view, settings, shard), sales, day)
        for doubt, names in doubts:
            found[doubt].update(names)
    rows = pd.concat(daily_rows).groupby(level=[0, 1]).sum()
    ages = _ages(view, rows, eve, settings.checks.max_age_days)
    for doubt, names in (*ages, *_gaps(view, rows), *_network(view)):
        found[doubt].update(names)
    if (untimed := found.pop(_NO_LEAD_TIME, None)) and "suppliers" in draft.pulls:
        problems.messages.append(
            f"{_NO_LEAD_TIME}: {some(untimed, _EXAMPLES)}. Give it in either table."
        )
    return [f"{doubt}: {some(names, _EXAMPLES)}." for doubt, names in found.items() if names]


def _unknown_names(view: View, shard: Shard, last: date) -> Doubts:
    lists = {"sku": "products", "location": "locations", "supplier": "suppliers"}
    view, bundles = view.as_given(), view.manifest.bundles
    for column, listing in lists.items():
        if not view.has(listing):
            continue
        known = {"", *view.read(listing, shard, columns=[column])[column].cat.categories}
        known.update(bundles if column == "sku" else ())
        for name, table in TABLES.items():
            # A supplier's price list may well be longer than the catalogue.
            if column in table.by_name and (name, column) != ("offers", "sku"):
                rows = view.read(name, shard, first=last - timedelta(RECENT_DAYS), columns=[column])
                yield f"In {name} but not in {listing}", set(rows[column].cat.categories) - known


def _bundles(view: View, shard: Shard, eve: date) -> Doubts:
    stock = view.read_bundled("stock", shard, eve - timedelta(RECENT_DAYS), eve)
    yield (
        "Bundles whose stock is added to their parts' (leave out any that is only how many could "
        "be made)",
        stock.bundle[stock.on_hand > 0].unique(),
    )


def _network(view: View) -> Doubts:
    stated = view.read("locations", columns=["location", "supplied_by"]).astype(str)
    counted = set(view.count_dates().location)
    if view.has("stock"):
        yield "Supplying others, but without a stock count", {*stated.supplied_by} - {"", *counted}
    yield "Said to hold no stock, but counted", _stockless(view) & counted
    if view.has("locations"):
        sources = view.read("transfers", columns=["source"]).source.unique()
        yield "Sources in transfers but not in locations", {*sources} - {*stated.location}
    planned = view.read("growth", columns=["category"]).category.unique()
    known = view.read("products", columns=["category"]).category.unique()
    yield "Categories in growth but not in products", {*planned} - {"", *known}


def _stockless(view: View) -> set[str]:
    locations = view.read("locations", columns=["location", "holds_stock"])
    return set(locations.location[locations.holds_stock == 0])


def _offers(view: View, shard: Shard, terms: Terms, sales: pd.DataFrame, day: date) -> Doubts:
    offers, products = terms.offers[valid_on(terms.offers, day)], terms.products.set_index("sku")
    ended = products.index[products.discontinued_on <= pd.Timestamp(day)]
    sold = sales[KEY].drop_duplicates().astype(str)
    pairs = pd.MultiIndex.from_frame(offers[KEY])
    is_offered = sold.sku.isin(offers.sku[offers.location == ""])
    is_offered |= pd.MultiIndex.from_frame(sold).isin(pairs)
    # A store's goods are bought wherever its chain of sources ends.
    supplied = terms.locations.location[terms.locations.supplied_by != ""]
    is_offered |= sold.location.isin(supplied) & sold.sku.isin(offers.sku)
    yield "Selling, but without a valid offer", sold.sku[~is_offered & ~sold.sku.isin(ended)]
    offers = offers[offers.sku.isin(sold.sku)]
    yield _NO_LEAD_TIME, offers.supplier[offers.lead_time_days.isna()]
    yield "Offered at a cost of 0", offers.sku[offers.unit_cost == 0]
    cost = offers.groupby("sku").unit_cost.min()
    price = _highest_prices(view, shard, sales, products, day).reindex(cost.index)
    net_price = price / (1 + products.tax_rate.reindex(cost.index).fillna(0))
    yield "Costs more than it sells for (is price_per missing?)", cost.index[cost > net_price]


def _highest_prices(
    view: View, shard: Shard, sales: pd.DataFrame, products: pd.DataFrame, day: date
) -> pd.Series:
    """The highest recent price of each sku, so that a promotion raises no doubt."""
    listed = view.read("prices", shard, first=day - timedelta(RECENT_DAYS), last=day)
    in_list, paid = (rows.groupby("sku").price.max().rename(str) for rows in (listed, sales))
    return in_list.combine_first(products.price).combine_first(paid)


def _ages(view: View, rows: pd.Series, eve: date, max_age_days: int) -> Doubts:
    limit, counts = pd.Timestamp(eve - timedelta(max_age_days)), view.count_dates()
    selling = rows.index.to_frame(index=False)
    for what, days in (("Sales end", selling), ("The last stock count is", counts)):
        newest = days[days.date <= pd.Timestamp(eve)].groupby("location").date.max()
        late = [f"{_at(name)}{last:%Y-%m-%d}" for name, last in newest[newest < limit].items()]
        yield f"{what} more than {max_age_days} days before {eve}", late
    names = pd.Series(sorted({*selling.location, *counts.location}), dtype=str)
    yield "Locations that differ only in spelling", names[names.map(plain).duplicated(keep=False)]
    if view.has("stock"):
        uncounted = {*selling.location} - {*counts.location} - _stockless(view)
        yield "Selling, but without a stock count", uncounted


def _gaps(view: View, rows: pd.Series) -> Doubts:
    if rows.empty:
        return
    calendar = rows.unstack("location").asfreq("D").fillna(0)
    usual = calendar.groupby(calendar.index.day_of_week).transform("median")
    is_gap = (calendar == 0) & (usual >= _ROWS_THAT_MAKE_SILENCE_ODD) & (calendar.cummax() > 0)
    closures = view.read("closures")
    for closure in closures[closures.supplier == ""].itertuples():
        closed = [name for name in is_gap.columns if closure.location in ("", name)]
        is_gap.loc[closure.starts_on : closure.ends_on, closed] = False
    gaps = is_gap.stack()
    days = [f"{_at(name)}{day:%Y-%m-%d}" for day, name in gaps.index[gaps]]
    yield "No sales on a day that usually has many (if it was closed, add it to closures)", days


def _at(location: str) -> str:
    return f"{location} " if location else ""
