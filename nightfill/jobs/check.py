"""Run the checks of the sales feed: missing days, and locations too stale to order for."""

from datetime import timedelta
from functools import partial

from nightfill.core.errors import InputError
from nightfill.data.quality import sales_feed
from nightfill.history import feeds
from nightfill.history.days import Days
from nightfill.runtime.artifacts import SHOP
from nightfill.runtime.held_lines import record_issues
from nightfill.runtime.runs import Facts, Run
from nightfill.runtime.spark import reduce_tasks


def run(run: Run) -> Facts:
    """Store the `Shop` that every shard shares. Fail if no location's sales are fresh."""
    days = sales_feed.days_of(run.view, run.settings, run.date)
    if not days.past:
        raise _no_sales(run, days)
    tally = partial(sales_feed.tally, run.view, days)
    counts = reduce_tasks(tally, run.shards, feeds.add_tallies)
    if not counts.sellers.any() and (run.view.has("sales") or not run.view.rows("sales_orders")):
        raise _no_sales(run, days)
    shop, faults = sales_feed.assess(run.view, run.settings, counts, days)
    SHOP.save(run, shop)
    record_issues(run, "check", sales_feed.stale_sales(shop, faults))
    sales_feed.require_fresh_location(shop, faults, counts, run.settings.checks.max_age_days)
    check = {
        "name": "sales are fresh",
        "passed": not shop.stale.any(),
        "age_days": int(shop.sales_age_days.max()),
        "stale": list(shop.locations[shop.stale]),
    }
    warnings = sales_feed.recent_faults(shop, faults)
    return {"rows": int(counts.sellers.sum()), "checks": [check], "warnings": warnings}


def _no_sales(run: Run, days: Days) -> InputError:
    since = run.date - timedelta(run.settings.forecast.history_days)
    return InputError(
        f"There are no sales from {since} to {days.eve} to forecast from. "
        f"Put them in {run.home.inputs / 'sales.csv'}, or choose another --date."
    )
