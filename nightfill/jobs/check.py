"""Judge the feeds: which days are missing, and which locations are too stale to order for."""

from datetime import timedelta
from functools import partial

import pandas as pd

from nightfill.core.errors import InputError, StaleDataError
from nightfill.core.spelling import of_location
from nightfill.data.lake import Shard
from nightfill.data.quality.sales_feed import assess, days_of, stale_sales, tally
from nightfill.history import feeds
from nightfill.history.days import Days
from nightfill.history.shop import Shop
from nightfill.runtime.artifacts import SHOP
from nightfill.runtime.held_lines import record_issues
from nightfill.runtime.runs import Facts, Run
from nightfill.runtime.spark import reduce_tasks

REPORTED_DAYS = 7
MOST_FINDINGS = 20


def run(run: Run) -> Facts:
    """Store the `Shop` that every shard shares. Fail if no location's sales are fresh."""
    days = days_of(run.view, run.settings, run.date)
    if not days.past:
        raise _no_sales(run, days)
    counts = reduce_tasks(partial(_tally, run, days), run.shards, feeds.add_tallies)
    if not counts.sellers.any():
        raise _no_sales(run, days)
    shop, faults = assess(run.view, run.settings, counts, days)
    SHOP.save(run, shop)
    findings, issues = _findings(shop, faults), stale_sales(shop, faults)
    record_issues(run, "check", issues)
    has_sold = feeds.by_day(counts.sellers, shop.locations, days).any(axis=1)
    if shop.stale.any() and shop.stale[shop.sells & has_sold].all():
        remedy = (
            f"Bring in the sales up to {days.eve} and run again. If they are right as they are, "
            f"run `nightfill confirm {' '.join(issue.code for issue in issues)}`. Days on which "
            "the shop is shut belong in `closures`, and shop.country gives its public holidays. "
            f"checks.max_age_days is {run.settings.checks.max_age_days}."
        )
        raise StaleDataError(
            "\n".join(["No location's sales are fit to order from.", *findings, remedy])
        )
    check = {
        "name": "sales are fresh",
        "passed": not shop.stale.any(),
        "age_days": int(shop.sales_age_days.max()),
        "stale": list(shop.locations[shop.stale]),
    }
    return {"rows": int(counts.sellers.sum()), "checks": [check], "warnings": findings}


def _no_sales(run: Run, days: Days) -> InputError:
    since = run.date - timedelta(run.settings.forecast.history_days)
    return InputError(
        f"There are no sales from {since} to {days.eve} to forecast from. "
        f"Put them in {run.home.inputs / 'sales.csv'}, or choose another --date."
    )


def _tally(run: Run, days: Days, shard: Shard) -> pd.DataFrame:
    return tally(run.view, days, shard)


def _findings(shop: Shop, faults: feeds.Faults) -> list[str]:
    kinds = {
        "are missing": faults.absent,
        "look half loaded": faults.cut,
        "look very quiet or half loaded": faults.partial & ~faults.cut,
        "look loaded twice": faults.doubled,
    }
    dates = shop.days.dates[: shop.days.past][-REPORTED_DAYS:].strftime("%Y-%m-%d")
    return [
        f"The sales {of_location(name)}{fault} for {', '.join(dates[bad])}."
        + (" Its lines are held." if name and shop.stale[place] else "")
        for fault, days in kinds.items()
        for place, (name, bad) in enumerate(
            zip(shop.locations, days[:, -REPORTED_DAYS:], strict=True)
        )
        if bad.any()
    ][:MOST_FINDINGS]
