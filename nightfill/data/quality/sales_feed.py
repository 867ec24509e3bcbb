"""Find the days whose sales are missing, and the locations too stale to order for."""

from dataclasses import replace
from datetime import date
from functools import partial

import numpy as np
import pandas as pd

from nightfill.core.arrays import Bools, Floats
from nightfill.core.errors import StaleDataError
from nightfill.core.spelling import of_location
from nightfill.data.lake import Shard, View
from nightfill.data.lake.quality_issue import QualityIssue
from nightfill.data.required_horizon import leads_are_whole_weeks, required_horizon_days
from nightfill.history import feeds
from nightfill.history.days import Days, first_true, latest
from nightfill.history.panel import TRAFFIC
from nightfill.history.periods import find_periods
from nightfill.history.series import LAUNCH_DAYS
from nightfill.history.shop import Shop, build_calendar, marked_days, trading_days
from nightfill.settings import Settings

_STALE = "stale_sales"
UNSOLD_DAYS = 28  # The empty history of a shop that has only customers' orders.
REPORTED_DAYS = 7  # An older fault was reported by the nights after it.
MOST_WARNINGS = 20  # About a screenful, however many locations are at fault.


def assess(
    view: View, settings: Settings, counts: pd.DataFrame, days: Days
) -> tuple[Shop, feeds.Faults]:
    """Return the shop, and the faults of its sales, from the sum of its shards' tallies."""
    named = counts.index.unique("location")
    listed = _locations(view, named)
    locations, read = listed.index, partial(view.read, first=days.first, last=days.last)
    sellers, units = (feeds.by_day(counts[name], locations, days) for name in ("sellers", "units"))
    periods = find_periods(
        sellers, units, listed.open_days, days, partial(leads_are_whole_weeks, view)
    )
    sold = (sellers > 0) & ~periods.covered
    calendar = build_calendar(
        listed.region, read("events"), read("weather"), settings.shop.country, days
    )
    is_open = trading_days(locations, listed.open_days, view.read("closures"), sold, days)
    counted = marked_days(view.count_dates(), locations, days)
    vouched = [(d.location, d.day) for d in view.manifest.confirmed if d.kind == _STALE]
    confirmed = marked_days(
        pd.DataFrame(vouched, columns=["location", "date"]).astype({"location": str}),
        locations,
        days,
    )
    faults = feeds.find_faults(
        counts,
        locations,
        days,
        trading=np.where(periods.covered, sellers > 0, is_open[:, : days.past]),
        counted=counted,
        special=calendar.special[calendar.region, : days.past],
        confirmed=confirmed,
    )
    faults = replace(faults, absent=faults.absent | periods.overdue & is_open[:, : days.past])
    sold |= periods.reported
    idle = feeds.idle_days(sold, calendar.holiday, periods.not_due)
    idle |= feeds.shut_days(sold, counted, feeds.by_day(counts.on_hand, locations, days))
    lacking = faults.absent | faults.unsound
    age = feeds.age_in_days(lacking & ~idle, sold & ~lacking | confirmed)
    stale = (age > settings.checks.max_age_days) | faults.unsound[:, -1]
    traffic = {name: feeds.by_day(counts[name], named, days).sum(axis=0) > 0 for name in TRAFFIC}
    opening_day = _opening_day(listed, sold, days)
    opening = opening_day >= days.past - LAUNCH_DAYS
    # An opening may slip, or its tills report late. That is no lack of demand.
    awaited = opening[:, None] & (latest(sold) < 0)
    shop = Shop(
        days=days,
        locations=locations,
        calendar=calendar,
        sells=stale | opening | sold[:, -7 * feeds.RECENT_WEEKS :].any(axis=1),
        opening_day=opening_day,
        opening=opening,
        is_open=is_open & ~(np.arange(len(days)) < opening_day[:, None]),
        missing=faults.any | faults.all_but_shut | awaited | periods.unknown(faults.any),
        counted=counted,
        idle=idle,
        periods=periods,
        has_offers=view.has("offers"),
        has_promotions=view.has("promotions"),
        has_warehouses=bool((listed.supplied_by != "").any()),
        traffic_known={name: known for name, known in traffic.items() if known.any()},
        sales_age_days=age,
        stale=stale,
    )
    # A week's total that is dated on its first day comes only once the week is over.
    is_early = periods.kept_weekly[:, None] & (np.arange(days.past) >= days.past - 7)
    return shop, replace(faults, absent=faults.absent & ~is_early)


def stale_sales(shop: Shop, faults: feeds.Faults) -> list[QualityIssue]:
    """Return an issue for each location whose sales are not fit to order from."""
    issues, eve = [], shop.days.eve
    for place in np.flatnonzero(shop.stale):
        name, age_days = shop.locations[place], shop.sales_age_days[place]
        fault = f"are missing or faulty, {age_days} trading days back"
        if faults.unsound[place, -1]:
            fault = f"look {'half loaded' if faults.cut[place, -1] else 'loaded twice'} for {eve}"
        finding = f"The sales {of_location(name)}{fault}. Export them again."
        issues.append(
            QualityIssue(kind=_STALE, table="sales", day=eve, finding=finding, location=name)
        )
    return issues


def require_fresh_location(
    shop: Shop, faults: feeds.Faults, counts: pd.DataFrame, max_age_days: int
) -> None:
    """Stop the night if the sales of every location that sells are stale."""
    has_sold = feeds.by_day(counts.sellers, shop.locations, shop.days).any(axis=1)
    if shop.stale.any() and shop.stale[shop.sells & has_sold].all():
        codes = " ".join(issue.code for issue in stale_sales(shop, faults))
        remedy = (
            f"Bring in the sales up to {shop.days.eve} and run again. If they are right as they "
            f"are, run `nightfill confirm {codes}`. Days on which the shop is shut belong in "
            "`closures`, and shop.country gives its public holidays. "
            f"checks.max_age_days is {max_age_days}."
        )
        headline = "No location's sales are fit to order from."
        raise StaleDataError("\n".join([headline, *recent_faults(shop, faults), remedy]))


def recent_faults(shop: Shop, faults: feeds.Faults) -> list[str]:
    """Return a warning for each location and kind of fault in the last days' sales."""
    kinds = {
        "are missing": faults.absent,
        "look half loaded": faults.cut,
        "look very quiet or half loaded": faults.partial & ~faults.cut,
        "look loaded twice": faults.doubled,
    }
    dates = shop.days.dates[: shop.days.past][-REPORTED_DAYS:].strftime("%Y-%m-%d")
    return [
        f"The sales {of_location(name)}{fault} for {', '.join(dates[bad])}."
        + (" Its lines are held." if name and stale else "")
        for fault, days in kinds.items()
        for name, stale, bad in zip(
            shop.locations, shop.stale, days[:, -REPORTED_DAYS:], strict=True
        )
        if bad.any()
    ][:MOST_WARNINGS]


def _opening_day(listed: pd.DataFrame, sold: Bools, days: Days) -> Floats:
    """Return the column of each location's `opened_on`, or NaN where it begins no selling."""
    day = np.where(listed.opened_on.notna(), days.column(listed.opened_on), np.nan)
    has_sold = sold.any(axis=1)
    long_ago = day < min(0, days.past - LAUNCH_DAYS)
    sold_earlier = has_sold & (first_true(sold) < day)
    only_supplies = ~has_sold & listed.index.isin(listed.supplied_by)
    return np.where(long_ago | sold_earlier | only_supplies, np.nan, day)


def _locations(view: View, named: pd.Index) -> pd.DataFrame:
    """Return what `locations` says of every location that any table names."""
    text = ["location", "region", "open_days", "supplied_by"]
    listed = view.read("locations", columns=[*text, "opened_on"]).astype(dict.fromkeys(text, str))
    naming = ("offers", "limits", "sales_orders")
    others = (view.read(table, columns=["location"]).location.unique() for table in naming)
    names = sorted({*named, *listed.location}.union(*others) - {""}) or [""]
    return listed.set_index("location").reindex(names).fillna(dict.fromkeys(text, ""))


def days_of(view: View, settings: Settings, day: date) -> Days:
    """Return the days that the night of `day` looks at. Without sales or orders, none is past."""
    span = view.span("sales")
    past = min((day - span[0]).days if span else 0, settings.forecast.history_days)
    if not span and view.rows("sales_orders"):
        past = UNSOLD_DAYS
    # The plan's last order looks as far ahead as tonight's does.
    ahead = (
        settings.plan.days + settings.forecast.horizons_for(required_horizon_days(view, day))[-1]
    )
    return Days(day, max(past, 0), ahead)


def tally(view: View, days: Days, shard: Shard) -> pd.DataFrame:
    """Count a shard's rows by location and day."""
    read = partial(view.read, shard=shard, first=days.first, last=days.eve)
    return feeds.tally(
        {name: read(name) for name in ("sales", "availability", "stock", "traffic")}, days
    )
