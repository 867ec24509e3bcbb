"""Replay a period night by night, in one Spark session."""

import operator
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pandas as pd

from nightfill import spark
from nightfill.backtest import files, morning
from nightfill.backtest.nights import Night, SimulatedNight, hindsight, night_of, simulated_nights
from nightfill.backtest.plan import Options, Plan, make_plan
from nightfill.backtest.result import Result, collect
from nightfill.backtest.stage import FILES, OPENING_STOCK, STATE, set_stage
from nightfill.data.lake.buckets import buckets_of
from nightfill.errors import InputError, NightfillError
from nightfill.history.shop import Shop
from nightfill.home import Home
from nightfill.jobs.check import SHOP
from nightfill.jobs.order import orders_only
from nightfill.jobs.order_inputs import read_terms
from nightfill.night import NIGHT, Group, find_job, run_jobs
from nightfill.ordering.calendars import order_days
from nightfill.runs import Kind, delete_runs, home_lock, start_run

Progress = Callable[[Plan, int], None]
"""Told of each day of the period once its orders are placed, while its runs still exist."""


def run_backtest(home: Home, options: Options, progress: Progress) -> Result:
    """Replay a period. Apart from ingesting new inputs, it leaves the home as it was."""
    run = start_run(home, kind=Kind.BACKFILL)
    try:
        spark.warm_up(run.settings.spark)
        run_jobs(run, ["ingest"])
        plan = make_plan(run, options)
        _hand_out_files(plan)
        return _replay(plan, progress)
    finally:
        with home_lock(home):
            delete_runs(home, [run])


def _replay(plan: Plan, progress: Progress) -> Result:
    run, shards = plan.run, plan.run.shards
    dates = order_days(read_terms(run.view, run.settings), plan.first, plan.last)
    days = [(date - plan.first).days for date in dates]
    if not days:
        raise InputError(
            f"No supplier takes orders from {plan.first} to {plan.last}. Give a longer period."
        )
    _passes_check(hindsight(plan))
    run_jobs(hindsight(plan), ["history"])
    counts = spark.reduce_tasks(partial(set_stage, plan, days[0]), shards, operator.add)
    _refuse_idle_inputs(plan, counts)

    trained: Night | None = None
    nights = pd.DataFrame(False, dates, ["ran", "trained"])
    for day, until in zip(days, [*days[1:], plan.days], strict=True):
        night = night_of(plan, day)
        if ran := _passes_check(night):
            nights.loc[night.date] = True, _forecast(night, trained)
            trained = night
            _order(plan, day)
        spark.map_tasks(partial(morning.order_and_trade, plan, day, until, ran), shards)
        progress(plan, day)
        _tidy(plan, day)
    return collect(plan, counts, nights)


def _hand_out_files(plan: Plan) -> None:
    run, options = plan.run, plan.options
    if options.opening_file:
        OPENING_STOCK.save(run, files.read_table(run, options.opening_file, files.OPENING))
    for number, path in enumerate(options.forecast_files):
        rows = files.read_table(run, path, files.FORECAST)
        codes, skus = pd.factorize(rows.sku)
        bucket = pd.Series(buckets_of(skus, run.view.manifest.roots)[codes])
        for shard in run.shards:
            own = bucket.between(shard.buckets.start, shard.buckets.stop, inclusive="left")
            FILES.save(run, rows[own], number, shard.index)


def _refuse_idle_inputs(plan: Plan, counts: pd.Series) -> None:
    if not counts.series:
        raise InputError(
            "No product that the shop carries has an offer at a cost. Check the skus in offers."
        )
    for path in filter(None, (plan.options.opening_file, *plan.options.forecast_files)):
        if not counts[str(path)]:
            raise InputError(
                f"{path}: no row names a series of this shop from {plan.first} to {plan.last}. "
                "Spell the skus and locations as the sales do."
            )


def _passes_check(night: Night) -> bool:
    """A night whose sales are all stale fails, and orders nothing. So it does in the replay."""
    try:
        run_jobs(night, ["check"])
    except NightfillError as error:
        if type(error) is not NightfillError:
            raise
        return False
    return True


def _forecast(night: Night, earlier: Night | None) -> bool:
    """Forecast with the earlier night's models while they fit. Return whether it trained anew."""
    if earlier:
        for pin in find_job("train").pins:
            (earlier.folder / pin).rename(night.folder / pin)
    night.outputs.mkdir()
    forecasting = [job for job in NIGHT if job.group is Group.FORECASTING and not job.live_only]
    run_jobs(night, [job.name for job in forecasting])
    return bool(night.facts()["train"]["models"]["trained"])


def _order(plan: Plan, day: int) -> None:
    spark.map_tasks(partial(morning.prepare, plan, day), plan.run.shards)
    order_jobs = partial(_run_order_jobs, SHOP.load(night_of(plan, day)))
    # Side by side, the runs of a shop with few shards still keep every core busy.
    with ThreadPoolExecutor() as pool:
        list(pool.map(order_jobs, simulated_nights(plan, day).values()))


def _run_order_jobs(shop: Shop, night: SimulatedNight) -> None:
    SHOP.save(night, shop)
    run_jobs(night, ["suppliers"])
    orders_only(night).to_parquet(night.orders_file, index=False)


def _tidy(plan: Plan, day: int) -> None:
    """Keep only the models, so that a long period needs no more disk than a short one."""
    night = night_of(plan, day)
    simulated = (each.folder for each in simulated_nights(plan, day).values())
    for folder in (night.folder / "work", night.outputs, *simulated):
        shutil.rmtree(folder, ignore_errors=True)
    for shard in plan.run.shards:
        STATE.path(plan.run, day, shard.index).unlink()
