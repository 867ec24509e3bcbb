"""Clean each shard's history, then learn from all shards how days and prices move demand."""

from functools import partial

import pandas as pd

from nightfill.data.lake import Shard
from nightfill.history.bundles import passed_on
from nightfill.history.cleaning import History, clean
from nightfill.history.panel import arrange
from nightfill.jobs.check import SHOP
from nightfill.jobs.work import Work
from nightfill.models.lift import Lift, fit_lift, lift_totals
from nightfill.models.patterns import Patterns, category_of, market_totals
from nightfill.models.shape import fit_shape, shape_totals
from nightfill.models.totals import Totals, add_totals
from nightfill.runs import Facts, Run
from nightfill.spark import reduce_tasks

HISTORY = Work[History]("history")
PATTERNS = Work[Patterns]("patterns")

FACTS = ("sales", "stock", "availability", "traffic", "competitor_prices", "baskets")
SNAPSHOTS = ("products", "locations", "offers", "limits", "promotions", "growth")


def run(run: Run) -> Facts:
    """Store each shard's `History`, and the shop's `Patterns`."""
    named = run.view.read("products", columns=["category"]).category.unique()
    categories = pd.Index(sorted({"", *named}))
    market = reduce_tasks(partial(_clean, run, categories), run.shards, add_totals)
    lift = fit_lift(market)
    daily = reduce_tasks(partial(_daily_totals, run, categories, lift), run.shards, add_totals)
    PATTERNS.save(run, Patterns(categories, market, lift, fit_shape(daily, SHOP.load(run))))
    return {"rows": int(market["category_series"].sum())}


def _clean(run: Run, categories: pd.Index, shard: Shard) -> Totals:
    shop, view = SHOP.load(run), run.view
    days = shop.days
    tables = {name: view.read(name, shard, first=days.first, last=days.eve) for name in FACTS}
    tables |= {name: view.read(name, shard) for name in SNAPSHOTS}
    tables["prices"] = view.read("prices", shard, first=days.first, last=days.last)
    if view.manifest.bundles:
        sold_in = partial(view.read_bundled, shard=shard, first=days.first, last=days.eve)
        of_bundles = passed_on(sold_in("promotions"), sold_in("sales"), tables["sales"])
        tables["promotions"] = pd.concat([tables["promotions"], of_bundles], ignore_index=True)
    history = clean(arrange(tables, shop), shop)
    HISTORY.save(run, history, shard.index)
    groups = category_of(history, categories), len(categories)
    return {**market_totals(history, *groups, len(shop.locations)), **lift_totals(history, *groups)}


def _daily_totals(run: Run, categories: pd.Index, lift: Lift, shard: Shard) -> Totals:
    history, locations = HISTORY.load(run, shard.index), SHOP.load(run).locations
    category = category_of(history, categories)
    daily_lift = lift.daily(history.panel.prices, category)
    return shape_totals(history, daily_lift, category, len(categories), len(locations))
