"""Compare each stock count with the one before it, less sales, plus receipts.

Only vanished stock and a count loaded twice are flagged. A shop need not list its receipts,
so any other rise may be a delivery.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial

import numpy as np
import pandas as pd

from nightfill.core.arrays import Bools, Floats
from nightfill.core.spelling import of_location, some
from nightfill.data.lake import Shard, View
from nightfill.data.lake.quality_issue import QualityIssue
from nightfill.history.days import Days, latest
from nightfill.history.series import KEY
from nightfill.history.shop import marked_days
from nightfill.ordering.terms import plain_text, rows_of

COUNTS_COMPARED, DAYS_COMPARED = 28, 91  # Four weeks of daily counts, or a quarter of weekly ones.
_SHARE_LEFT = 0.25
"""Stock has vanished where a count shows less than this share of what is expected."""
_SLACK_PERIODS, _SOURCE_SLACK_DAYS = 2, 14
"""So many days of sales, or weekly totals, may not be booked yet. Transfers often never are."""
_RATE_DAYS = 14  # Short, so that a rising rate of sale widens the slack at once.
_LARGE_UNITS, _LARGE_DAYS = 25, 7  # One series alone raises an issue only beyond both.
_TRIGGERS = {"absent": (3, 0.05), "emptied": (5, 0.2), "large": (1, 0.0), "doubled": (10, 0.6)}
"""For each sign, the fewest series and the least share of those in stock that make an issue."""
_TIMES_USUAL = 3
"""A location that writes stock off daily is flagged only at this many times its usual count."""


@dataclass(frozen=True)
class CountAnomalies:
    """What the counts of some skus show."""

    by_count: pd.DataFrame
    """By location and date, how many series are `stocked`, and how many show each sign."""
    vanished: pd.DataFrame
    """The `sku`, `location`, `date` and `units` of each loss that no later count has undone, and
    whether it `is_large`."""
    unlisted: pd.DataFrame
    """The `sku` and `location` of each series that the newest count lacks, and `last_listed`."""


def signs_in_counts(
    view: View, day: date, shard: Shard, sales: pd.DataFrame, known: set[str]
) -> CountAnomalies | None:
    """Return the anomalies in a shard's counts, or None if no location has two counts.

    Only `known` skus are judged. A misspelt one loses its stock when the spelling is mended.
    """
    counts = plain_text(view.count_dates())
    recent = counts.date.dt.date.between(day - timedelta(DAYS_COMPARED), day - timedelta(1))
    counts = counts[recent].groupby("location").tail(COUNTS_COMPARED + 1)
    if not counts.location.duplicated().any():
        return None
    days = Days(day, DAYS_COMPARED, 0)
    stock = view.read("stock", shard, first=counts.date.min().date(), last=days.eve)
    moved = _movements(view, shard, days)
    series = pd.concat([plain_text(rows[KEY].drop_duplicates()) for rows in (stock, moved)])
    products = plain_text(view.read("products", shard))
    ended = products.sku[products.discontinued_on <= pd.Timestamp(day)]
    series = series[series.sku.isin(known.difference(ended))].drop_duplicates(ignore_index=True)
    places = plain_text(view.read("locations"))
    web_shops = places[places.holds_stock == 0].set_index("location").supplied_by
    sales = sales[sales.date >= pd.Timestamp(days.first)]
    sales = sales.assign(location=sales.location.map(lambda name: web_shops.get(name, name)))

    by_day = partial(_by_day, series, days)
    on_hand, listed = by_day(stock, stock.on_hand).clip(0), by_day(stock, 1.0) > 0
    sold = by_day(sales, sales.quantity.clip(lower=0))
    flow = (by_day(moved, moved.units) - sold).cumsum(axis=1)
    place, locations = pd.factorize(series.location)
    counted = marked_days(counts, locations, days)[place]
    before = np.pad(latest(counted), ((0, 0), (1, 0)), constant_values=-1)[:, :-1]
    # A lot that has expired is meant to leave the count.
    lasting_units = by_day(stock, stock.on_hand * ~(stock.expires_on <= pd.Timestamp(day))).clip(0)
    expected = np.take_along_axis(lasting_units - flow, before.clip(0), axis=1) + flow
    stocked = counted & (before >= 0) & (expected >= 1)

    is_source = series.location.isin(places.supplied_by[places.holds_stock != 0].replace("", None))
    rate = pd.Series(np.maximum(sold.mean(axis=1), sold[:, -_RATE_DAYS:].mean(axis=1)))
    gaps = np.diff(np.flatnonzero(sold.any(axis=0)))
    slack = _SLACK_PERIODS * (np.median(gaps) if len(gaps) else 1) * rate
    slack += is_source * _SOURCE_SLACK_DAYS * rate.groupby(series.sku).transform("sum")
    keeps = _column(~series.sku.isin(products.sku[products.shelf_life_days.notna()]))
    vanished = stocked & (on_hand < _SHARE_LEFT * expected)
    beyond_slack = vanished & (expected > _column(slack))
    is_large = expected >= _column(np.maximum(_LARGE_DAYS * rate, _LARGE_UNITS))
    signs = {
        "stocked": stocked,
        "absent": beyond_slack & ~listed,
        "emptied": beyond_slack & keeps,
        "large": beyond_slack & ~listed & keeps & is_large & _column(~is_source),
        "doubled": stocked & np.isclose(on_hand, 2 * expected),
        "odd": counted & (on_hand % 2 == 1),
    }
    # A loss lasts while every later count is as far below what is expected from before it.
    surplus = np.where(counted, on_hand - _SHARE_LEFT * flow, -np.inf)
    best_since = np.maximum.accumulate(surplus[:, ::-1], axis=1)[:, ::-1]
    row, column = np.nonzero(vanished & (best_since < _SHARE_LEFT * (expected - flow)))
    lasting = series.iloc[row].assign(
        date=days.dates[column],
        units=(expected - on_hand)[row, column],
        is_large=signs["large"][row, column],
    )
    last_listed = latest(listed)[:, -1]
    unlisted = series.assign(last_listed=days.dates[last_listed.clip(0)])
    unlisted = unlisted[last_listed < latest(counted)[:, -1]]
    return CountAnomalies(_by_count(series, days, signs), lasting, unlisted)


def count_issues(
    parts: Sequence[CountAnomalies], explained: set[str], confirmed: Sequence[QualityIssue]
) -> Iterator[QualityIssue]:
    """Yield an issue for each count that lost stock or doubled it, from the signs of all shards.

    The losses of the skus that another issue has `explained` are left to it.
    """
    if not any(part.by_count.stocked.any() for part in parts):
        return
    counts = pd.concat(part.by_count for part in parts).groupby(["location", "date"]).sum()
    counts = counts[counts.stocked > 0]
    shows = pd.DataFrame(
        {
            sign: (counts[sign] >= np.maximum(fewest, share * counts.stocked))
            & (counts[sign] > _TIMES_USUAL * counts[sign].groupby("location").transform(_usual))
            for sign, (fewest, share) in _TRIGGERS.items()
        }
    )
    lost = pd.concat(part.vanished for part in parts).join(shows, ["location", "date"])
    lost = lost[lost.absent | lost.emptied | (lost.large & lost.is_large)]
    lost = lost[~lost.sku.isin(explained)]
    for issue in (issue for issue in confirmed if issue.kind == "lost_stock"):
        is_here = (lost.location == issue.location) | (issue.location is None)
        is_same = is_here & (lost.date == pd.Timestamp(issue.day)) & lost.sku.isin(issue.skus)
        lost = lost[~is_same]
    unlisted = pd.concat(part.unlisted for part in parts)
    for day, rows in lost.sort_values("date").drop_duplicates(KEY).groupby("date"):
        # While a count looks cut, a series without a row may have had a delivery, and not be 0.
        absent = rows.location[rows.absent].value_counts()
        places = {
            *absent.index[absent >= _TRIGGERS["absent"][0]],
            *_dropping_rows(counts, unlisted, day).intersection(rows.location),
        }
        is_cut = unlisted.location.isin(places)
        yield _lost_stock(
            day.date(), rows, set(unlisted.sku[is_cut & (unlisted.last_listed < day)])
        )
    # A second delivery like the first doubles many counts, but a second loading leaves none odd.
    newest = (shows.doubled & (counts.odd == 0)).groupby("location").tail(1)
    for location, day in newest.index[newest]:
        finding = (
            f"The count {of_location(location)}for {day:%Y-%m-%d} is exactly twice the last one "
            "less sales plus receipts, so it looks loaded twice. Export it again."
        )
        issue = QualityIssue(
            kind="doubled_stock", table="stock", day=day.date(), finding=finding, location=location
        )
        yield from [] if issue.is_among(confirmed) else [issue]


def _dropping_rows(counts: pd.DataFrame, unlisted: pd.DataFrame, day: pd.Timestamp) -> set[str]:
    """Return the locations whose count of `day` dropped many rows, of however little stock."""
    stocked = counts.stocked.xs(day, level="date")
    earlier = unlisted[unlisted.last_listed < day]
    is_last = earlier.last_listed == earlier.groupby("location").last_listed.transform("max")
    dropped = earlier.location[is_last].value_counts().reindex(stocked.index)
    fewest, share = _TRIGGERS["absent"]
    return set(stocked.index[dropped >= np.maximum(fewest, share * stocked)])


def _lost_stock(day: date, rows: pd.DataFrame, unlisted: set[str]) -> QualityIssue:
    places = sorted(set(rows.location))
    finding = (
        f"The count {of_location(some(places))}for {day} lacks {rows.units.sum():,.0f} units of "
        f"{some(rows.sku)} that the count before it, less sales, plus receipts, should have left. "
        "Look for an export that is cut short or spells its codes otherwise, and export it again."
    )
    return QualityIssue(
        kind="lost_stock",
        table="stock",
        day=day,
        finding=finding,
        location=places[0] if len(places) == 1 else None,
        skus=tuple(sorted({*rows.sku, *unlisted})),
    )


def _usual(series_with_sign: pd.Series) -> list[float]:
    """Return for each count the median of the others, or 0 where they are too few to tell."""
    values = series_with_sign.to_numpy()
    others = (np.delete(values, at) for at in range(len(values)))
    return [float(np.median(rest)) if len(rest) > 2 else 0.0 for rest in others]


def _movements(view: View, shard: Shard, days: Days) -> pd.DataFrame:
    """Return the `units` that the ERP lists as received or shipped, by series and `date`."""
    columns = [*KEY, "status", "quantity", "received", "received_on", "unit_size"]
    bought = view.read("purchase_orders", shard, columns=columns)
    sent = view.read("transfers", shard)
    movements = [
        rows.assign(date=rows.received_on, units=rows.received.fillna(rows.quantity))
        for rows in (bought, sent)
    ]
    left_on = sent.shipped_on.fillna(sent.ordered_on)
    movements.append(sent.assign(location=sent.source, date=left_on, units=-sent.quantity))
    first, eve = pd.Timestamp(days.first), pd.Timestamp(days.eve)
    rows = pd.concat(
        plain_text(rows.loc[rows.date.between(first, eve), [*columns, "date", "units"]])
        for rows in movements
    )
    rows = rows[~rows.status.isin(["draft", "cancelled"])]
    return rows.assign(units=rows.units * rows.unit_size.fillna(1))


def _by_day(
    series: pd.DataFrame, days: Days, rows: pd.DataFrame, units: pd.Series | float
) -> Floats:
    """Return the sum of some rows' units: series by day."""
    pairs = rows.groupby(KEY, observed=True, sort=False)
    own = rows_of(series, pairs.size().index.to_frame(index=False))[pairs.ngroup()]
    cells = ((own + 1) * days.past + days.column(rows.date)).astype(int)
    sums = np.bincount(cells, np.broadcast_to(units, len(rows)), (len(series) + 1) * days.past)
    return sums.reshape(-1, days.past)[1:].astype(float)


def _by_count(series: pd.DataFrame, days: Days, signs: dict[str, Bools]) -> pd.DataFrame:
    dates = days.dates.rename("date")
    tallies = {
        name: pd.DataFrame(shown, columns=dates).groupby(series.location).sum().stack()
        for name, shown in signs.items()
    }
    return pd.DataFrame(tallies)


def _column(values: pd.Series) -> Floats:
    column: Floats = values.to_numpy()[:, None]
    return column
