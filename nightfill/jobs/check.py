"""Judge the feeds: which days are missing, and which locations are too stale to order for."""

from datetime import timedelta
from functools import partial

import numpy as np
import pandas as pd

from nightfill.arrays import Bools, Ints
from nightfill.data.lake import Shard
from nightfill.errors import InputError, NightfillError
from nightfill.history import feeds
from nightfill.history.days import Days
from nightfill.history.panel import TRAFFIC
from nightfill.history.series import positions
from nightfill.history.shop import Shop, build_calendar, trading_days
from nightfill.jobs.reach import reach_days
from nightfill.jobs.work import Work
from nightfill.runs import Facts, Run
from nightfill.spark import reduce_tasks

SHOP = Work[Shop]("shop")
REPORTED_DAYS = 7


def run(run: Run) -> Facts:
    """Store the `Shop` that every shard shares. Fail if no location's sales are fresh."""
    view, days = run.view, _days(run)
    counts = reduce_tasks(partial(_tally, run, days), run.shards, feeds.add_tallies)
    listed = view.read("locations").astype({"location": str, "region": str, "open_days": str})
    named = counts.index.unique("location")
    others = (
        view.read(table, columns=["location"]).location.unique() for table in ("offers", "limits")
    )
    locations = pd.Index(sorted({*named, *listed.location}.union(*others) - {""}) or [""])
    listed = listed.set_index("location")[["region", "open_days"]].reindex(locations, fill_value="")
    sold = feeds.by_day(counts.sellers, locations, days) > 0
    if not sold.any():
        raise _no_sales(run, days)

    span = {"first": days.first, "last": days.last}
    calendar = build_calendar(
        listed.region,
        view.read("events", **span),
        view.read("weather", **span),
        run.settings.shop.country,
        days,
    )
    is_open = trading_days(locations, listed.open_days, view.read("closures"), sold, days)
    counted = _counted(view.count_dates(), locations, days)
    faults = feeds.find_faults(
        counts,
        locations,
        days,
        trading=is_open[:, : days.past],
        counted=counted,
        special=calendar.special[calendar.region, : days.past],
    )
    # Nobody is waiting for the sales of a public holiday.
    awaited = faults.any & ~calendar.holiday[: days.past]
    age = feeds.age_in_days(awaited, sold & ~faults.any)
    stale = (age > run.settings.checks.max_age_days) | (faults.partial | faults.doubled)[:, -1]
    traffic = {name: feeds.by_day(counts[name], named, days).any(axis=0) for name in TRAFFIC}
    shop = Shop(
        days=days,
        locations=locations,
        calendar=calendar,
        sells=sold.any(axis=1),
        is_open=is_open,
        missing=faults.any | faults.all_but_shut,
        counted=counted,
        has_promotions=view.has("promotions"),
        traffic_known={name: known for name, known in traffic.items() if known.any()},
        sales_age_days=age,
        stale=stale,
    )
    SHOP.save(run, shop)
    findings = _findings(shop, faults)
    if stale[sold.any(axis=1)].all():
        raise NightfillError(
            "\n".join(["No location's sales are fresh enough to order from.", *findings[:10]])
            + f"\nBring in the sales up to {days.eve} and run again. If the shop was shut, say so in"
            f" `closures`. The limit is checks.max_age_days = {run.settings.checks.max_age_days}."
        )
    check = {
        "name": "sales are fresh",
        "passed": not stale.any(),
        "age_days": int(age.max()),
        "stale": list(locations[stale]),
    }
    return {"rows": int(counts.sellers.sum()), "checks": [check], "warnings": findings[:20]}


def _days(run: Run) -> Days:
    settings, span = run.settings.forecast, run.view.span("sales")
    past = min((run.date - span[0]).days if span else 0, settings.history_days)
    days = Days(run.date, max(past, 0), settings.ladder(reach_days(run.view, run.date))[-1])
    if not days.past:
        raise _no_sales(run, days)
    return days


def _no_sales(run: Run, days: Days) -> InputError:
    since = run.date - timedelta(run.settings.forecast.history_days)
    return InputError(
        f"There are no sales from {since} to {days.eve} to forecast from. "
        f"Put them in {run.home.inputs / 'sales.csv'}, or choose another --date."
    )


def _tally(run: Run, days: Days, shard: Shard) -> pd.DataFrame:
    read = partial(run.view.read, shard=shard, first=days.first, last=days.eve)
    return feeds.tally(
        {name: read(name) for name in ("sales", "availability", "stock", "traffic")}, days
    )


def _counted(counts: pd.DataFrame, locations: pd.Index, days: Days) -> Bools:
    counted = np.zeros((len(locations), days.past), bool)
    place: Ints = positions(counts.location, locations)
    day = days.column(counts.date)
    within = (place >= 0) & (day >= 0) & (day < days.past)
    counted[place[within], day[within]] = True
    return counted


def _findings(shop: Shop, faults: feeds.Faults) -> list[str]:
    kinds = {
        "are missing": faults.absent,
        "look half loaded": faults.partial,
        "look loaded twice": faults.doubled,
    }
    dates = shop.days.dates[: shop.days.past][-REPORTED_DAYS:].strftime("%Y-%m-%d")
    return [
        f"The sales {f'of {name} ' if name else ''}{fault} for {', '.join(dates[bad])}."
        + (" Its lines are held." if name and shop.stale[place] else "")
        for fault, days in kinds.items()
        for place, (name, bad) in enumerate(
            zip(shop.locations, days[:, -REPORTED_DAYS:], strict=True)
        )
        if bad.any()
    ]
